# shellcheck shell=bash source-path=SCRIPTDIR
# A mask never takes effect, and a secret that is known once is known everywhere.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

MASK='{{SECRET:password}}' PASSWORD=Zq8vN2mXp4Lk9Rt7
tries() { # MACHINE CHECKOUT SESSION INPUT
    fire "$1" PreToolUse "session_id=$3" "transcript_path=$(transcript "$1" "$2" "$3")" tool_use_id=now "tool_input=$4"
}
is_refused() { json "j['hookSpecificOutput']['permissionDecision']" deny && says "Read the file again"; }
is_let_through() { equal "$(cat "$OUT")" ""; }

test_a_mask_from_the_history_is_not_written() {
    two_checkouts
    on b config start-budget 50
    turn a "$WA" "$S1" "postgres://app:$PASSWORD@db/app" && carry a b
    fire b SessionStart source=resume "session_id=$S1" "transcript_path=$(transcript b "$WB" "$S1")" "cwd=$WB"
    says "is a mask that stands for a secret"
    worker_ends b
    leave_b
    tries b "$WB" "$S1" "{\"file_path\": \"$WB/one\", \"content\": \"$MASK\"}" && is_refused
    tries b "$WB" "$S1" "{\"command\": \"echo '$MASK' >one\"}" && is_refused
    tries b "$WB" "$S1" "{\"file_path\": \"$WB/one\", \"old_string\": \"$MASK\", \"new_string\": \"x\"}" && is_let_through
    tries b "$WB" "$S1" "{\"file_path\": \"$WB/one\", \"content\": \"{{SECRET:other}}\"}" && is_let_through
    put "$WB/masks.md" "$MASK"
    tries b "$WB" "$S1" "{\"file_path\": \"$WB/masks.md\", \"content\": \"More on $MASK\"}" && is_let_through
    sed "s/$S1/$S2/g" "$(transcript b "$WB" "$S1")" >"$(transcript b "$WB" "$S2")"
    tries b "$WB" "$S2" "{\"file_path\": \"$WB/one\", \"content\": \"$MASK\"}" && is_refused
    turn b "$WB" "$S3" "Write about $MASK"
    tries b "$WB" "$S3" "{\"file_path\": \"$WB/one\", \"content\": \"$MASK\"}" && is_let_through
}

test_work_that_has_gained_a_mask_waits() { # slow
    two_checkouts
    put "$WA/one" "$MASK" && put "$WA/two" edit && leave_a
    says "one (a mask stands in it"
    resume_on b
    lacks "$WB/one" SECRET && reads "$WB/two" edit
    commit "$WA" damage && leave_a
    says ": one (a mask stands in it"
    put "$WA/three" "{{SECRET:other}}" && commit "$WA" passing && put "$WA/three" mended && commit "$WA" mended
    on a work allow "$WA/one" "$WA/three"
    leave_a && resume_on b
    reads "$WB/one" "$MASK"
    echo more >>"$WB/one" && leave_b && resume_on a
    has "$WA/one" more
}

test_a_script_with_a_mask_waits_with_its_hook() { # slow
    machines a b
    put "$CA/hooks/guard.sh" $'#!/bin/sh\nSECRET_PATTERN="AKIA[0-9A-Z]{16}"\nTOKEN_LIMIT=200000'
    put "$CA/hooks/tell.sh" $'#!/bin/sh\n'"DB_PASSWORD=$PASSWORD"
    put "$SA" "{\"env\": {\"TOKEN_LIMIT\": \"200000\"}, \"hooks\": {\"Stop\": [{\"hooks\": [
        {\"type\": \"command\", \"command\": \"sh $CA/hooks/guard.sh\"},
        {\"type\": \"command\", \"command\": \"sh $CA/hooks/tell.sh\"}]}]}}"
    on a sync && exits 3 b sync
    says "ccsync mask allow"
    cmp "$CA/hooks/guard.sh" "$CB/hooks/guard.sh" && has "$SB" guard.sh && has "$SB" 200000
    absent "$CB/hooks/tell.sh" && lacks "$SB" tell.sh
    on a mask allow "$PASSWORD"
    carry a b
    cmp "$CA/hooks/tell.sh" "$CB/hooks/tell.sh" && has "$SB" tell.sh
    at_rest a b
}

test_a_secret_that_is_known_once_is_known_everywhere() {
    two_checkouts
    local salt && salt=$(new_secret)
    put "$WA/.env" $'DB_PASSWORD=postgres\nNODE_ENV=development\nDB=mysql://app:Pw7%40xk29LqZ@db\n'"APP_SALT=$salt"
    turn a "$WA" "$S1" "it printed $PASSWORD and $salt and Pw7@xk29LqZ" "so DB_PASSWORD=$PASSWORD" "we use postgres in development"
    put "$(holder a "$WA")/memory/db.md" "Log in as app / $PASSWORD"
    on a sync
    put "$WA/one" "connect('$PASSWORD')" && commit "$WA" db && rm "$WA/.env" && turn a "$WA" "$S2" "$salt" && leave_a
    says "it holds a secret"
    in_no_object "$PASSWORD" "$salt" xk29LqZ
    vault_has "we use postgres in development"
}

test_the_vault_has_nothing_to_test_a_guess_of_a_redacted_value_against() { # slow
    two_checkouts
    turn a "$WA" "$S1" "the latch takes kqvbmzxa and go on" && carry a b
    on a redact --yes <<<kqvbmzxa
    git -C "$VAULT" grep -h "" HEAD -- redactions >record
    holds record "sorted(j), sorted(j['places'][0])" "(['places', 'purged', 'time'], ['after', 'before', 'file', 'length', 'record', 'source'])"
    turn b "$WB" "$S2" "again kqvbmzxa" && on b sync
    lacks "$(transcript b "$WB" "$S1")" kqvbmzxa
    git -C "$VAULT" gc -q --prune=now
    in_no_object kqvbmzxa
    on a forget "$S1" --yes && on a purge --yes && carry a b
    git -C "$VAULT" gc -q --prune=now
    in_no_object "the latch takes"
}

test_a_redaction_strikes_no_other_projects_value() { # slow
    local name
    for name in aa bb; do
        turn a "$A/$name" "$([[ $name == aa ]] && echo "$S1" || echo "$S2")" one
        put "$(holder a "$A/$name")/memory/access.md" "The door opens with kqvbmz$name every day."
    done
    machines a b
    on a redact --yes <<<kqvbmzbb
    on b sync
    equal "$(cat "$CB"/projects/*/memory/access.md | grep -o 'kqvbmz..')" kqvbmzaa
}

test_a_known_value_that_the_remote_has_holds_no_work() { # slow
    two_checkouts
    put "$WA/one" "connect('$PASSWORD')" && commit "$WA" fixture && ga push -q
    put "$WA/.env" "DB_PASSWORD=$PASSWORD"
    echo committed >>"$WA/one" && commit "$WA" more && echo edited >>"$WA/one" && put "$WA/two" "$PASSWORD"
    turn a "$WA" "$S1" "$(for number in {1..520}; do echo "api_key=k$(printf %08x $((number * 2654435761)))a1b2Zq"; done)" "$PASSWORD"
    leave_a && resume_on b
    has "$WB/two" "$PASSWORD" && has "$WB/one" edited
    if vault_has "$PASSWORD"; then fail "a session has it in clear"; fi
}

test_what_an_earlier_redaction_left_in_the_vault_is_removed() { # slow
    project_on_a
    turn a "$WA" "$S1" "the latch takes kqvbmzxa and go on"
    as_release 41e1660 machines a
    as_release 41e1660 on a redact --yes <<<kqvbmzxa
    vault_has prints redactions
    on a sync
    if vault_has prints redactions; then fail "the prints are still there"; fi
    on a status
    says "ccsync purge"
    on a purge --yes
    equal "$(git -C "$VAULT" log -p --all -- redactions | grep -c prints || true)" 0
    turn a "$WA" "$S2" "again kqvbmzxa" && on a sync
    if vault_has kqvbmzxa; then fail "the value is no longer masked"; fi
}

test_a_purge_masks_a_projects_path() { # slow
    turn a "$A/ACME-87651234" "$S1" one
    machines a b
    on a mask add '(?i)ACME-[0-9]{8}'
    on a purge --yes
    turn a "$A/ACME-87651234" "$S1" two && carry a b
    git -C "$VAULT" gc -q --prune=now
    git -C "$VAULT" cat-file --batch-all-objects --batch >objects
    lacks objects 87651234
    equal "$(copies b "$S1")" 1
    resumes "$(find "$CB/projects" -name "$S1.jsonl")" one two
}

test_a_redaction_holds_when_the_vault_is_restored_from_a_backup() { # slow
    turn a "$SHOP_A" "$S1" "my word is plumtreeorchard"
    machines a b
    cp -r "$VAULT" backup.git
    echo plumtreeorchard | with X=1 -- on a redact --yes
    on b sync
    machines c # It never learns the value, so its purge takes nothing out.
    rm -r "$VAULT" && mv backup.git "$VAULT"
    on a pull
    says "rolled back"
    on c sync && on c purge --yes
    put "$C/.claude/CLAUDE.md" new && on c sync
    on b push
    says "purged again" && never_says "ccsync purge"
    absent "$B/.claude/CLAUDE.md"
    equal "$(git -C "$VAULT" log -p --text | grep -c plumtreeorchard || true)" 0
    on a sync
    never_says "purged again"
    on b sync && on c sync && on a sync && at_rest a b c
}

# The host kills the ccsync that has pushed, when it receives a history that is new from its root.
killed_after_purging_the_vault() { # MACHINE WORDS...
    cat >"$VAULT/hooks/post-receive" <<EOF
#!/bin/sh
read -r old new branch
case \$branch in *chat) exit ;; esac
git merge-base --is-ancestor "\$old" "\$new" || kill -9 "\$(cat "$SANDBOX/pid")"
EOF
    chmod +x "$VAULT/hooks/post-receive"
    # shellcheck disable=SC2016
    with sh -c 'echo $$ >"$0" && exec "$@"' "$SANDBOX/pid" -- exits 137 "$@"
    rm "$VAULT/hooks/post-receive"
}

word_in_a_session_and_in_chat() {
    turn a "$SHOP_A" "$S1" "my word is plumtreeorchard"
    machines a
    on a chat new --as ann --shared --json
    local channel && channel=$(helper json "$OUT" "j['channel']")
    on a chat join "$channel" --as bob
    on a chat send "$channel" --as ann --to bob --type request "Is it plumtreeorchard?"
    git -C "$VAULT" log -p --text ccsync-chat >history && has history plumtreeorchard
}

redacted_and_restored() { # [WORDS of a command between the two]
    word_in_a_session_and_in_chat
    cp -r "$VAULT" backup.git
    echo plumtreeorchard | with X=1 -- on a redact --yes
    (($# == 0)) || on a "$@"
    rm -r "$VAULT" && mv backup.git "$VAULT"
}

refuse_chat() { printf '#!/bin/sh\n! grep -q chat\n' >"$VAULT/hooks/pre-receive" && chmod +x "$VAULT/hooks/pre-receive"; }

test_a_restored_vault_is_purged_again_once_also_by_a_narrow_push_and_with_an_index() { # slow
    redacted_and_restored search word
    on a push --session "$S1"
    says "purged again"
    on a push --session "$S1"
    never_says "purged again"
    on a sync
    never_says "purged again"
}

test_a_restored_vault_is_purged_again_though_chat_is_refused() { # slow
    redacted_and_restored
    refuse_chat
    on a sync
    says "ccsync purge"
    git -C "$VAULT" log -p --text >history && lacks history plumtreeorchard
}

test_a_kill_while_a_restored_vault_is_purged_again_leaves_nothing_in_chat() { # slow
    redacted_and_restored
    killed_after_purging_the_vault a sync
    on a sync
    git -C "$VAULT" log --all -p --text >history && lacks history plumtreeorchard
}

test_a_redaction_that_chat_has_refused_asks_for_its_purge() { # slow
    word_in_a_session_and_in_chat
    refuse_chat
    echo plumtreeorchard | with X=1 -- exits 1 a redact --yes
    rm "$VAULT/hooks/pre-receive"
    on a sync
    says "ccsync purge"
    on a purge --yes && on a sync
    never_says "ccsync purge"
    git -C "$VAULT" log --all -p --text >history && lacks history plumtreeorchard
}

test_a_dump_of_passwords_crowds_no_other_out() { # slow
    local number dump=""
    for number in {1..2500}; do dump+="USER${number}_PASSWORD=Mq${number}xv7Tz91Lw "; done
    turn a "$SHOP_A" "$S1" "try Aa7xv2Tz91LmQw or Zz7xv2Tz91LmQw" "DB_PASSWORD=Aa7xv2Tz91LmQw" "$dump" "DB_PASSWORD=Zz7xv2Tz91LmQw"
    machines a
    turn a "$SHOP_A" "$S1" "again Zz7xv2Tz91LmQw" && on a sync
    equal "$(git -C "$VAULT" log -p --text | grep -c 7xv2Tz91LmQw || true)" 0
}
