# shellcheck shell=bash source-path=SCRIPTDIR
# Finding, reading and cleaning what all machines have said.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"

SECRET='plum"Wine 4711'
nowhere_in() { if grep -rlaiF -e 'Wine 4711' "$@"; then fail "the value is still there"; fi; }
objects() { git --git-dir "$1" cat-file --batch-all-objects --batch; }
at() { FIELDS="{\"timestamp\": \"2026-12-01T10:$1:00.000Z\"}" turn "${@:2}"; } # MINUTE MACHINE DIRECTORY SESSION PROMPT
recalls() { # MACHINE PROJECT PROMPTS
    (echo '[' && paste -sd, "$SANDBOX/$1/.claude/history.jsonl" && echo ']') >"$OUT"
    json "' '.join(row['display'] for row in j if row['project'] == '$2')" "$3"
}

test_a_session_that_only_the_vault_has_is_found_and_read_offline() {
    shared_session
    turn a "$SHOP_A" "$S1" "the proxy timeout in $SHOP_A/nginx.conf"
    helper use_edit "$FILE_A" "$SHOP_A" "$SHOP_A/nginx.conf"
    on a sync
    on b sync
    on b search proxy
    rm "$FILE_B"
    offline
    on b search timeout proxy --machine a --json
    json "j[0]['id'], j[0]['project'], j[0]['passage']" "('$S1', 'shop', 'the proxy timeout in $SHOP_B/nginx.conf')"
    on b search --file "$SHOP_B/nginx.conf" --json
    column id "$S1"
    on b show nginx
    says "Edit $SHOP_B/nginx.conf"
    absent "$FILE_B"
    put bin/claude $'#!/bin/sh\necho "$@"' && chmod +x bin/claude
    PATH=$SANDBOX/bin:$PATH on b resume proxy timeout
    says "--resume $S1"
}

test_forget_and_purge_leave_no_word_in_the_index() { # slow
    shared_session
    turn a "$SHOP_A" "$S2" zyzzyva
    local name
    for name in a b; do
        on $name sync && on $name search zyzzyva
        grep -rqa zyzzyva "$SANDBOX/$name/.ccsync/cache/search"
    done
    on a forget "$S2" --yes
    on b sync
    for name in a b; do
        equal "$(grep -rla zyzzyva "$SANDBOX/$name/.ccsync/cache/search" || true)" ""
        on $name search zyzzyva
        says "None found"
    done
    on a purge --yes
    equal "$(ls "$A/.ccsync/cache/search")" ""
}

test_no_hook_builds_the_index() {
    automatic_pair
    start a "$SHOP_A"
    worker_ends a
    absent "$A/.ccsync/cache/search"
}

test_redact_reaches_every_copy_and_stores_no_value() {
    shared_session
    local side=${FILE_A%.jsonl}/tool-results fact && fact=$(holder a "$SHOP_A")/memory/db.md
    turn a "$SHOP_A" "$S1" "use $SECRET now"
    put "$side/out.txt" "it is $SECRET" && put "$fact" "The word is $SECRET."
    put "$A/.claude/file-history/$S1/abc@v1" "$SECRET"
    on a sync && on b sync && on b search wine
    turn b "$SHOP_B" "$S1" "unsent $SECRET"
    exits 2 a redact <<<"$SECRET"
    says "session $S1"
    has "$FILE_A" "Wine 4711"
    on a redact --yes <<<"$SECRET"
    never_says "Wine 4711"
    on b sync
    on a sync
    nowhere_in "$A" "$B"
    git -C "$VAULT" gc -q --prune=now # As a host does in time.
    local store
    for store in "$VAULT" {"$A","$B"}/.ccsync/cache/store.git; do objects "$store" | nowhere_in -; done
    resumes "$FILE_B" one "use *************** now" "unsent ***************"
    has "$(holder b "$SHOP_B")/memory/db.md" "The word is {{SECRET:redacted}}."
    at_rest a b
    on b config masking off
    turn b "$SHOP_B" "$S1" "again $SECRET"
    on b sync && on a sync
    nowhere_in "$A"
}

test_redact_in_an_open_session_and_in_the_set_up() { # slow
    automatic_pair
    turn b "$SHOP_B" "$S1" "Wine 4711 plum" && on b sync
    put "$B/.claude/settings.json" '{"env": {"DB_PASSWORD": "Wine 4711 plum"}}'
    "$PYTHON" -c 'import sys; sys.path[0] = sys.argv[1]
from ccsync.local.presence import Presence
Presence(sys.argv[2]).opened(int(sys.argv[3]), sys.argv[4])' "$HERE/../.." "$B/.ccsync" $$ "$S1"
    on a redact --yes <<<"Wine 4711 plum"
    on b sync
    says "still in $B/.claude/settings.json"
    nowhere_in "$FILE_B"
    turn b "$SHOP_B" "$S1" "from its memory: Wine 4711 plum"
    rm "$B/.ccsync/open/$S1.json"
    on b sync
    nowhere_in "$FILE_B"
    exits 2 a redact --yes <<<short
    says "from 8"
}

test_redact_spoils_no_record_and_names_what_it_cannot_remove() {
    shared_session
    FIELDS='{"account": 4412098837}' turn a "$SHOP_A" "$S1" "pay 4412098837"
    put "${FILE_A%.jsonl}/tool-results/r.json" '{"4412098837": 1}'
    on a sync && on b sync
    exits 2 a redact --yes <<<"${SHOP_A: -9}"
    says "part of the path"
    exits 3 a redact --yes <<<4412098837
    says "ccsync forget"
    on b sync
    says "could not be removed from $FILE_B" && never_says r.json
    resumes "$FILE_A" one "pay **********"
    resumes "$FILE_B" one "pay **********"
}

test_redact_takes_the_copies_that_were_cut_short() {
    shared_session
    local value=Zq8vKp3Lm9Xw2Rt7Yb4Nc6Hd1Fg5Js0A prompt file
    prompt="$(printf 'word %.0s' {1..36})$value" file=$(transcript a "$SHOP_A" "$S2")
    on a config masking off
    turn a "$SHOP_A" "$S2" "$prompt"
    echo "{\"type\":\"last-prompt\",\"lastPrompt\":\"${prompt::200}…\",\"sessionId\":\"$S2\"}" >>"$file"
    on a sync && on b sync
    on a redact --yes <<<"$value"
    on b sync
    git -C "$VAULT" gc -q --prune=now
    objects "$VAULT" >"$SANDBOX/objects"
    if grep -rlaF "${value::12}" "$A" "$B" "$SANDBOX/objects"; then fail "its start is still there"; fi
}

test_a_redaction_made_offline_asks_for_its_purge_until_that_is_done() {
    shared_session
    offline
    exits 1 a redact --yes <<<"$SECRET"
    online
    on a sync
    says "ccsync purge"
    on a purge --yes
    on a status
    never_says "ccsync purge"
}

test_forgetting_a_project() {
    shared_session
    turn a "$SHOP_A" "$S2" second
    turn a "$A/notes" "$S3" stays
    on a sync && on b sync
    exits 2 a forget --project typo --yes
    on a forget --project shop --yes
    says "2 sessions of shop"
    on b sync
    on b sessions --json
    column id "$S3"
    equal "$(copies a "$S1")$(copies b "$S1")$(copies b "$S2")$(git -C "$VAULT" ls-tree HEAD work)" 000
}

test_prompts_reach_the_other_machines_up_arrow_in_order_and_once() {
    shared_session
    at 10 a "$SHOP_A" "$S1" two
    at 30 a "$SHOP_A" "$S2" four
    FIELDS='{"entrypoint": "sdk-cli"}' turn a "$SHOP_A" "$S3" script
    on a sync
    echo "{\"display\": \"three\", \"timestamp\": 1796120400000, \"project\": \"$SHOP_B\"}" >>"$B/.claude/history.jsonl"
    on b sync
    recalls b "$SHOP_B" "one two three four"
    rm "$FILE_B"
    on b restore "$S1"
    recalls b "$SHOP_B" "one two three four"
    on a forget "$S2" --yes
    on b sync
    recalls b "$SHOP_B" "one two three"
}

test_prompts_follow_a_project_that_is_bound_later() {
    turn a "$A/notes" "$S1" one
    machines a b
    mkdir "$B/journal"
    on b bind notes "$B/journal"
    recalls b "$B/journal" one
}
