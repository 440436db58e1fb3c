# shellcheck shell=bash source-path=SCRIPTDIR
# Each of these judges by all objects in the remote, not by its tip.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

objects() { # [REPOSITORY]
    git --git-dir "${1:-$VAULT}" cat-file --batch-all-objects --batch >objects || fail "there is no such repository"
    has objects ccsync.json
}
never_left() { objects && for text; do lacks objects "$text"; done; }
at_tip() { git -C "$VAULT" ls-tree -r --name-only HEAD >tip; }
collect_garbage() { git -C "$VAULT" gc -q --prune=now; }
token() { echo "gh""p_$(echo "$1" | git hash-object --stdin | tr a-c X-Z | cut -c1-36)"; }

open_session() { # MACHINE SESSION: a client, whose process is $!
    sleep 600 &
    put "$SANDBOX/$1/.claude/sessions/$!.json" "{\"pid\": $!, \"sessionId\": \"$2\"}"
}

test_an_ignored_session_and_its_branch_never_leave() {
    turn a "$SHOP_A" "$S1" PINEAPPLE
    turn a "$SHOP_A" "$S3" public
    on a ignore --session "${S1:0:8}" --reason "my own"
    sed "s/$S1/$S2/g" "$(transcript a "$SHOP_A" "$S1")" >"$(transcript a "$SHOP_A" "$S2")"
    machines a
    rm -r "$A/.ccsync" "$(transcript a "$SHOP_A" "$S1")"
    machines a
    never_left PINEAPPLE "$S1" "$S2"
    has objects public
    on a ignore --list --json
    json "[(row['name'], row['reason']) for row in j]" "[('$S1', 'my own')]"
    on a sessions --json
    json "sorted(row['state'] for row in j)" "['ignored', 'synced']"
    offline
    with CLAUDE_CODE_SESSION_ID="$S3" -- on a ignore
    says "ccsync forget"
    online
    on a ignore --undo "$S1"
    turn a "$SHOP_A" "$S3" LATER
    on a sync
    never_left LATER
    has objects PINEAPPLE
}

test_an_ignored_project_leaves_not_even_its_name() {
    local book=$A/w/книга report=$A/w/отчёт
    turn a "$A/skunkworks/api" "$S1" PINEAPPLE
    put "$(holder a "$A/skunkworks")/memory/plan.md" PINEAPPLE
    put "$A/.claude.json" "{\"projects\": {\"$A/skunkworks\": {\"mcpServers\": {\"PINEAPPLE\": {\"command\": \"sh\"}}}}}"
    turn a "$book" "$S2" GUAVA
    turn a "$report" "$S3" public
    git init -q --bare "$VAULT"
    (cd "$book" && on a ignore --project-wide)
    init a "$URL" --ignore "$A/skunkworks"
    never_left PINEAPPLE skunkworks GUAVA книга
    has objects public
    on a ignore --undo skunkworks
    on a sync
    objects && has objects PINEAPPLE
}

test_a_session_that_passed_through_an_ignored_project_stays() {
    shared_session
    mkdir "$A/skunkworks"
    on a ignore --project "$A/skunkworks"
    helper visit "$FILE_A" "$SHOP_A" "$A/skunkworks" PINEAPPLE
    turn a "$SHOP_A" "$S2" new
    helper visit "$(transcript a "$SHOP_A" "$S2")" "$SHOP_A" "$A/skunkworks" PINEAPPLE
    on a sync
    turn a "$SHOP_A" "$S1" later
    on a sync
    never_left PINEAPPLE skunkworks
    on a ignore --undo skunkworks
    on a sync
    on b sync
    resumes "$FILE_B" one PINEAPPLE later
}

test_a_work_laptop_syncs_only_the_chosen_projects() {
    shared_session
    turn a "$A/hobby" "$S2" HOBBY
    turn b "$B/client-x" "$S3" PINEAPPLE
    turn b "$SHOP_B" "$S1" two
    on b ignore --only shop
    on a sync
    on b sync
    on a sync
    resumes "$FILE_A" one two
    never_left PINEAPPLE client-x
    equal "$(copies b "$S2")" 0
    on b ignore --all-projects
    on b sync
    equal "$(copies b "$S2")" 1
}

test_an_unreadable_ignore_list_stops_every_send() {
    shared_session
    put "$A/.claude/ccsync-private.json" '{"format": 1, "sessions": ['
    turn a "$A/new-project" "$S2" PINEAPPLE
    turn b "$SHOP_B" "$S1" two
    on b push
    exits 3 a sync
    says "ignore list cannot be read"
    exits 1 a ignore --session "$S2"
    never_left PINEAPPLE new-project
    resumes "$FILE_A" one two
}

test_a_variable_makes_a_session_private_from_its_first_word() {
    machines a
    echo "{\"session_id\": \"$S1\", \"source\": \"compact\"}" | with CCSYNC_PRIVATE=1 -- on a hook SessionStart
    says "this session is private"
    turn a "$SHOP_A" "$S1" PINEAPPLE
    on a sync
    never_left PINEAPPLE
}

test_forget_deletes_everywhere_and_prunes_its_tombstone() {
    shared_session
    put "${FILE_A%.jsonl}/tool-results/x.txt" KUMQUAT
    put "$A/.claude/file-history/$S1/ab@v1" KUMQUAT
    on a sync
    on b sync
    put "${FILE_A%.jsonl}/tool-results/x.txt" "more KUMQUAT"
    on a sync
    on b sync
    machines c d
    cp -a "$SANDBOX/d" d-as-it-was
    exits 2 a forget --session "$S1"
    exists "$FILE_A"
    on a forget --session "$S1" --yes
    says "history still holds"
    on b pull
    at_tip
    has tip "tombstones/$S1/b"
    lacks tip "sessions/11"
    open_session c "$S1"
    exits 3 c pull
    equal "$(copies c "$S1")" 1
    kill -9 $! || true
    wait $! || true
    on c pull
    if grep -rq KUMQUAT "$A/.claude" "$B/.claude" "$C/.claude" "$B/.ccsync/backups"; then fail "its words are still here"; fi
    equal "$(copies a "$S1")$(copies b "$S1")$(copies c "$S1")" 000
    exits 2 a machines --forget a
    on a machines --forget d
    at_tip
    lacks tip "$S1"
    on d sync
    at_tip
    lacks tip "$S1"
    equal "$(copies d "$S1")" 0
    at_rest a b c d
}

test_turns_that_the_vault_never_had_are_set_aside() {
    shared_session
    turn b "$SHOP_B" "$S1" UNSENT
    offline
    on a forget --session "$S1" --yes --keep-local
    says "out of reach"
    online
    on a sync
    on b sync
    says "ccsync undo"
    absent "$FILE_B"
    on b undo
    at_rest b a
    resumes "$FILE_B" one UNSENT
    resumes "$FILE_A" one
    at_tip
    lacks tip "$S1"
}

test_what_is_set_aside_outlasts_the_backups() {
    shared_session
    turn a "$SHOP_A" "$S2" two
    on a sync
    on b sync
    turn b "$SHOP_B" "$S1" UNSENT
    turn b "$SHOP_B" "$S2" UNWANTED
    on a forget "$S1" --yes
    on a forget "$S2" --yes
    on b sync
    mkdir "$B"/.ccsync/backups/000001{00..60}
    put "$A/.claude/CLAUDE.md" new
    on a sync
    on b sync
    absent "$B/.ccsync/backups/00000100"
    on b status
    says "ccsync restore $S1"
    on b restore "${S1:0:8}"
    resumes "$FILE_B" one UNSENT
    on b forget "$S2" --yes
    if grep -rq UNWANTED "$B/.ccsync/backups"; then fail "its words are still here"; fi
    on b status
    never_says "set aside"
    at_rest b
}

test_a_retired_machine_holds_back_its_copies_of_a_forgotten_session() {
    shared_session
    sed "s/$S1/$S3/g" "$FILE_B" >"$(transcript b "$SHOP_B" "$S3")"
    on a forget "$S1" --yes
    on a machines --forget b
    at_tip
    lacks tip tombstones
    on b sync
    never_left "$S3"
    equal "$(copies b "$S1")$(copies b "$S3")" 01
}

test_ignoring_a_folder_names_what_the_vault_has_and_covers_a_second_clone() {
    turn a "$A/work/api" "$S1" one
    put "$(holder a "$A/work/api")/memory/k.md" known
    machines a
    on a ignore --project "$A/work"
    says "forget --session $S1"
    says "memory that it has of api"
    checkout "$A/skunkworks" "$ORIGIN"
    on a ignore --project "$A/skunkworks"
    checkout "$A/second" "$ORIGIN"
    turn a "$A/second" "$S2" PINEAPPLE
    on a sync
    never_left PINEAPPLE "ann/shop"
}

test_forget_names_relatives_and_holds_back_the_unsent_ones() {
    shared_session
    sed "s/$S1/$S2/g" "$FILE_A" >"$(transcript a "$SHOP_A" "$S2")"
    on a sync
    sed "s/$S1/$S3/g" "$FILE_B" >"$(transcript b "$SHOP_B" "$S3")"
    on a forget "$S1" --yes
    says "$S2"
    on b sync
    says "$S3"
    never_left "$S3"
    equal "$(copies b "$S1")$(copies b "$S2")$(copies b "$S3")" 011
}

test_purge_clears_history_and_the_others_follow() { # slow
    shared_session
    turn a "$SHOP_A" "$S2" MANGO
    put "$A/.claude/CLAUDE.md" "The code is ACME-4711."
    put "${FILE_A%.jsonl}/tool-results/x.txt" "ACME-4711"
    local prompt
    for prompt in "ACME-4711" three four; do turn a "$SHOP_A" "$S1" "$prompt" && on a sync; done
    on b sync
    turn b "$SHOP_B" "$S1" unsent
    on a forget "$S2" --yes
    on a mask add 'ACME-\d+'
    git -C "$VAULT" config receive.denyNonFastForwards true
    exits 1 a purge --yes
    says "does not allow a forced push"
    git -C "$VAULT" config receive.denyNonFastForwards false
    on a purge --yes
    says "host may keep"
    at_tip
    equal "$(grep -c "$S1/transcript" tip)" 1
    on b sync
    never_says "rolled back"
    on a sync
    collect_garbage
    never_left MANGO ACME-4711
    objects "$B/.ccsync/cache/store.git"
    lacks objects MANGO
    objects "$A/.ccsync/cache/store.git"
    lacks objects MANGO
    resumes "$FILE_A" one ACME-4711 three four unsent
    resumes "$FILE_B" one ACME-4711 three four unsent
    has "$B/.claude/CLAUDE.md" ACME-4711
    has "${FILE_B%.jsonl}/tool-results/x.txt" ACME-4711
    at_rest a b
}

test_a_machine_without_the_pattern_does_not_undo_a_purge() { # slow
    shared_session
    local code=ACME-4711 memory_a memory_b
    memory_a=$(holder a "$SHOP_A")/memory memory_b=$(holder b "$SHOP_B")/memory
    put "$A/.claude/file-history/$S1/ab@v1" "code $code"
    put "$A/.claude/CLAUDE.md" "code $code"
    put "$memory_a/k.md" "code $code"
    put "$memory_a/MEMORY.md" "A note on $code"$'\n\n'"- [K](k.md) — $code"
    put "$A/.claude/settings.json" "{\"permissions\": {\"allow\": [\"Bash(deploy $code)\"]}, \"env\": {\"SITE\": \"$code\"}}"
    put "$A/.claude.json" "{\"mcpServers\": {\"s\": {\"command\": \"sh\", \"args\": [\"$code\"]}}}"
    on a sync
    on b sync
    on a mask add 'ACME-\d+'
    says "Add it on each machine"
    on a purge --yes
    on b sync
    equal "$(grep -c "$code" "$memory_b/MEMORY.md")" 2
    echo "an edit" | tee -a "$B/.claude/CLAUDE.md" "$memory_b/k.md" >>"$memory_b/MEMORY.md"
    helper edit "$B/.claude/settings.json" "j['model'] = 'opus'"
    turn b "$SHOP_B" "$S1" two
    on b sync
    on a sync
    machines c
    collect_garbage
    never_left "$code"
    equal "$(cat "$A/.claude/CLAUDE.md" "$memory_a/k.md")" "$(printf 'code %s\nan edit\n' "$code" "$code")"
    has "$memory_a/MEMORY.md" "an edit"
    equal "$(grep -c "$code" "$memory_a/MEMORY.md")" 2
    equal "$(helper json "$C/.claude/settings.json" j)" "{'model': 'opus'}"
    has "$B/.claude.json" "$code"
    at_rest a b c
}

test_secrets_are_masked_in_all_that_is_sent() {
    shared_session
    local secret password=Tr0ub4dor-$RANDOM-x own=plain${RANDOM}word$RANDOM && secret=$(token one)
    put "$A/.claude.json" "{\"mcpServers\": {\"s\": {\"command\": \"sh\", \"env\": {\"MY_TOKEN\": \"$own\"}}}}"
    turn a "$SHOP_A" "$S2" "use $secret" $'cat .env\nDB=Server=db;Password='"$password;"$'\nURL=postgres://app:'"$password@db/x" "$own"
    local file && file=$(transcript a "$SHOP_A" "$S2")
    FIELDS="{\"toolUseResult\": \"$secret\"}" helper turn "${file%.jsonl}/subagents/agent-a.jsonl" "$SHOP_A" "$secret"
    helper rename "$file" "$SHOP_A" "about $secret"
    put "${file%.jsonl}/tool-results/x.txt" "$secret"
    put "$A/.claude/file-history/$S2/ab@v1" "key = $secret"
    put "$A/.claude/file-history/$S2/cd@v1" harmless
    put "$(holder a "$SHOP_A")/memory/key.md" "The key is $secret"
    put "$(holder a "$SHOP_A")/memory/MEMORY.md" "- [Key](key.md) — $secret"
    on a config note "holds $secret"
    cp -a "$A/.claude" before
    on a sync
    says "secrets were masked"
    says "file-history/ab@v1"
    never_says "$secret"
    with MY_TOKEN=other -- on b sync
    exists "$B/.claude/file-history/$S2/cd@v1"
    absent "$B/.claude/file-history/$S2/ab@v1"
    rm -r "$A/.ccsync/cache"
    on a sync
    diff -r before "$A/.claude"
    never_left "$secret" "$password" "$own"
    at_rest a
}

test_a_mask_never_overwrites_a_real_value() {
    local secret && secret=$(token two)
    put "$A/.claude/rules/notify.md" $'echo one\ncurl -H "X: '"$secret"'" x'
    machines a b
    sed -i.old 's/echo one/echo two/' "$B/.claude/rules/notify.md" && rm "$B/.claude/rules/notify.md.old"
    on b sync
    on a sync
    has "$A/.claude/rules/notify.md" "echo two"
    has "$A/.claude/rules/notify.md" "$secret"
    put "$B/.claude/rules/notify.md" "Something else: $(token three), $(token four)"
    on b sync
    exits 3 a sync
    has "$A/.claude/rules/notify.md" "$secret"
    never_left "$secret"
}

odd_entry() { # MODE PATH CONTENT: what no checkout would let anyone commit
    local entry name parts tree=HEAD oid mode=$1
    oid=$(printf '%s' "$3" | git -C "$VAULT" hash-object -w --stdin)
    IFS=/ read -ra parts <<<"$2"
    for ((entry = ${#parts[@]} - 1; entry >= 0; entry--)); do
        name=${parts[entry]} tree=HEAD:$(IFS=/ && echo "${parts[*]:0:entry}")
        oid=$({
            git -C "$VAULT" ls-tree "$tree" 2>/dev/null | awk -F'\t' -v name="$name" '$2 != name' || true
            printf '%s %s %s\t%s\n' "$mode" "$([[ $mode == 040000 ]] && echo tree || echo blob)" "$oid" "$name"
        } | git -C "$VAULT" mktree)
        mode=040000
    done
    git -C "$VAULT" update-ref HEAD "$(git -C "$VAULT" commit-tree -p HEAD -m odd "$oid")"
}

test_an_odd_vault_writes_nothing_outside() {
    turn a "$SHOP_A" "$S1" $'\e]0;title\a\e[31mred'
    turn a "$SHOP_A" "$S2" two
    turn a "$SHOP_A" "$S3" three
    machines a
    local chunk=$'{"machine":"a","os":"linux","session":"x"}\nPAPAYA'
    odd_entry 100644 "sessions/11/$S1/files/session/../../../../../escaped.0000" "$chunk"
    odd_entry 100644 "sessions/11/$S1/files/plans/other.md.0000" "$chunk"
    odd_entry 120000 "sessions/11/$S1/files/session/link.0000" /etc/passwd
    odd_entry 100644 "sessions/22/$S2/session.json" '{"project": "shop", "folder": "../../../escaped"}'
    odd_entry 100644 "sessions/33/$S3/session.json" "$(printf '[%.0s' {1..100000})"
    odd_entry 100644 "projects/big.json" "$(head -c 2000000 /dev/zero | tr '\0' ' ')"
    odd_entry 100644 "tools/skills/../../escaped" PAPAYA
    odd_entry 100644 "tools/.credentials.json" PAPAYA
    odd_entry 120000 "tools/skills/link" /etc/passwd
    odd_entry 100644 "memory/shop/../../../../escaped.md" PAPAYA
    odd_entry 100644 "memory/shop@..%2F..%2Fescaped/x.md" PAPAYA
    odd_entry 100644 "memory/_agent@../escaped.md" PAPAYA
    odd_entry 100644 "tombstones/../x" ""
    init_exits 3 b "$URL" --id b --yes
    says "nested too deeply"
    says "larger than 1 MB"
    equal "$(copies b "$S1")" 1
    equal "$(grep -rl PAPAYA "$B" --exclude-dir=store.git || true)$(find "$SANDBOX" -name '*escaped*' -o -type l)" ""
    on b sessions
    never_says $'\e'
}
