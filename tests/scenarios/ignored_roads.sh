# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2016
# What is ignored stays, by every road.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

API=$A/clients/api
ignored_clients() {
    checkout "$API" git@example.invalid:corp/api.git && put "$API/x.py" code
    machines a
    on a ignore --project "$A/clients"
}

test_a_session_stays_from_when_it_touches_an_ignored_project() {
    ignored_clients
    turn a "$SHOP_A" "$S1" PEAR && on a sync
    uses a "$SHOP_A" "$S1" Read "{\"file_path\": \"$API/x.py\"}" PLUM
    uses a "$A" "$S2" Bash '{"command": "cd clients && cat api/x.py"}' PLUM
    uses a "$A" "$S3" Bash '{"command": "grep -r code ."}' "./clients/api/x.py:PLUM"
    on a sync
    says "It has touched $API/x.py, which is ignored"
    rm -r "$A/.ccsync/footprints" && turn a "$SHOP_A" "$S1" PLUM && on a sync
    in_no_object PLUM
    vault_has PEAR
    on a status
    says "It has touched $API/x.py"
    with CLAUDECODE=1 -- on a status
    says "It has touched" && never_says clients
}

test_a_clone_is_known_by_what_git_says_of_its_remotes() { # slow
    ignored_clients
    checkout "$A/review" corp:api.git
    git config --file "$A/.gitconfig" url.git@example.invalid:corp/.insteadOf corp:
    checkout "$A/other"
    git config --file "$A/remotes" remote.origin.url https://example.invalid/corp/api
    git -C "$A/other" config include.path "$A/remotes"
    turn a "$A/review" "$S1" PLUM && turn a "$A/other" "$S2" PLUM && turn a "$SHOP_A" "$S3" PEAR && on a sync
    in_no_object PLUM
    vault_has PEAR
}

test_a_folder_that_cannot_be_read_is_held() { # slow
    ignored_clients
    checkout "$A/Documents/api" git@example.invalid:corp/api.git
    turn a "$A/Documents/api" "$S1" PLUM
    chmod 0 "$A/Documents"
    as_a_user exits 3 a sync
    says "cannot be read"
    chmod 700 "$A/Documents"
    on a sync
    in_no_object PLUM
}

test_a_model_is_shown_nothing_that_is_ignored() { # slow
    ignored_clients
    turn a "$SHOP_A" "$S1" PLUM && turn a "$API" "$S2" PLUM && turn a "$SHOP_A" "$S3" PEAR
    on a ignore --session "$S1" --reason PLUM
    on a mask add 'PLUM-\d+'
    on a sync
    local words
    for words in sessions "sessions --json" "ignore --list" "ignore --list --json" mask projects "status --verbose"; do
        # shellcheck disable=SC2086
        with CLAUDECODE=1 -- on a $words
        never_says PLUM && never_says clients
    done
    on a sessions
    says PLUM
}

test_a_local_fact_stays_out_of_the_transcripts() { # slow
    local memory && memory=$(holder a "$SHOP_A")/memory
    put "$memory/vpn.md" $'---\nname: vpn\nscope: local\n---\nThe gateway is PLUM-gate.'
    put "$memory/MEMORY.md" $'- [vpn](vpn.md) — PLUM index\n- [style](style.md) — PEAR index'
    uses a "$SHOP_A" "$S1" Read "{\"file_path\": \"$memory/MEMORY.md\"}" "$(cat "$memory"/*.md)"
    machines a
    in_no_object PLUM
    vault_has "PEAR index"
}

test_a_record_that_has_existed_does_not_read_as_empty() { # slow
    turn a "$SHOP_A" "$S1" PLUM
    on a ignore --session "$S1"
    machines a
    put "$A/.ccsync/secrets.env" X=plainwordsecret && on a sync
    rm "$CA/ccsync-private.json" && : >"$A/.ccsync/secrets.env"
    turn a "$SHOP_A" "$S2" "PEAR plainwordsecret" && on a sync
    on a ignore --session "$S2" && on a sync
    in_no_object PLUM plainwordsecret
    vault_has PEAR
}

test_a_project_that_leaves_takes_its_servers_and_files() { # slow
    two_checkouts
    put "$WA/CLAUDE.local.md" notes && put "$WA/.claude/settings.local.json" '{"language": "PEAR"}'
    put "$A/.claude.json" "{\"projects\": {\"$WA\": {\"mcpServers\": {\"corp\": {\"command\": \"true\"}}}}}"
    on a tools add shop:CLAUDE.local.md && on a tools add shop:.claude/settings.local.json
    carry a b
    has "$B/.claude.json" corp && exists "$WB/CLAUDE.local.md" && has "$WB/.claude/settings.local.json" PEAR
    edit "$B/.claude.json" "j['projects']['$WB']['mcpServers']['own'] = {'command': 'true'}"
    on a projects scope shop a
    on b sync
    lacks "$B/.claude.json" corp && absent "$WB/CLAUDE.local.md" && lacks "$WB/.claude/settings.local.json" PEAR
    has "$B/.claude.json" '"own"'
    on a sync
    has "$A/.claude.json" corp && exists "$WA/CLAUDE.local.md" && has "$WA/.claude/settings.local.json" PEAR
    at_rest a b
}

test_what_a_private_session_wrote_into_another_checkout_stays() { # slow
    two_checkouts
    put "$WA/one" PLUM && uses a "$A/elsewhere" "$S2" Write "{\"file_path\": \"$WA/one\"}"
    on a ignore --session "$S2"
    leave_a
    says "it may be private"
    in_no_object PLUM
}

test_a_place_is_known_however_a_call_spells_it() { # slow
    ignored_clients
    turn a "$API" "$S1" talk && turn a "$SHOP_A" "$S2" private && on a ignore --session "$S2"
    local count=10
    calls() { count=$((count + 1)) && uses a "$1" "${S3%??}$count" "$2" "$3" "${4:-} PLUM$count"; }
    calls "$A" Bash '{"command": "grep -rh code clients"}'
    calls "$A" Bash '{"command": "head */*/*.py"}'
    calls "$SHOP_A" Bash '{"command": "cat \"$HOME\"/clients/api/x.py"}'
    calls "$SHOP_A" Bash '{"command": "cd .. && grep -rn code ."}' ./clients/api/x.py:1:
    calls "$SHOP_A" mcp__files__read "{\"paths\": [\"$API/x.py\"]}"
    calls "$SHOP_A" Read "{\"file_path\": \"$(holder a "$API")/memory/note.md\"}"
    calls "$SHOP_A" Bash '{"command": "grep -rn talk ~/.claude/projects"}' "$(transcript a "$API" "$S1"):1:"
    calls "$SHOP_A" Read "{\"file_path\": \"$(transcript a "$SHOP_A" "$S2")\"}"
    calls "$SHOP_A" Bash '{"command": "cat ~/.claude/projects/*/*.jsonl"}'
    uses a "$A" "$S3" Bash '{"command": "ls * && cat clients-list.md && echo no clients today"}' PEAR
    put "$(holder a "$SHOP_A")/memory/learned.md" $'---\noriginSessionId: '"${S3%??}13"$'\n---\nPLUM'
    put "$(holder a "$SHOP_A")/memory/MEMORY.md" "- [learned](learned.md) — PLUM in the index"
    on a sync
    vault_has PEAR
    rm "$(transcript a "$SHOP_A" "${S3%??}13")" && put "$(holder a "$SHOP_A")/memory/other.md" fact
    put "$SHOP_A/clients/api/x.py" "its own"
    uses a "$A" "$S3" Read "{\"file_path\": \"$(holder a "$SHOP_A")/memory/MEMORY.md\"}" "$(head -1 "$(holder a "$SHOP_A")/memory/MEMORY.md")"
    uses a "$SHOP_A" "${S3%??}99" Bash '{"command": "git grep own"}' "clients/api/x.py:QUINCE"
    on a sync
    in_no_object PLUM
    vault_has QUINCE
}

edited_with_a_checkpoint() { # FILE VERSION: as the client records it, with PLUM as the earlier content
    put "$CA/file-history/$S1/abc@v$2" "PLUM$2"
    FIELDS="{\"type\": \"file-history-snapshot\", \"snapshot\": {\"trackedFileBackups\": {\"$1\": {\"backupFileName\": \"abc@v$2\"}}}}"
    echo "$FIELDS" >>"$(transcript a "$WA" "$S1")" && FIELDS='{}'
    uses a "$WA" "$S1" Edit "{\"file_path\": \"$1\"}"
}

test_a_file_that_is_ignored_later_leaves_no_more_checkpoints() { # slow
    two_checkouts
    edited_with_a_checkpoint "$WA/local.ini" 1 && on a sync
    vault_has PLUM1
    echo local.ini >>"$WA/.gitignore"
    edited_with_a_checkpoint "$WA/local.ini" 2 && on a sync
    local fact && fact=$(holder a "$WA")/memory/vpn.md
    put "$fact" $'---\nscope: local\n---\nx'
    edited_with_a_checkpoint "$fact" 3 && on a sync
    in_no_object PLUM2 PLUM3
}

test_an_earlier_ignore_list_that_comes_back_releases_nothing() { # slow
    ignored_clients
    cp "$CA/ccsync-private.json" earlier
    turn a "$SHOP_A" "$S1" PLUM && on a ignore --session "$S1"
    cp earlier "$CA/ccsync-private.json"
    on a sync
    in_no_object PLUM
    on a ignore --undo "$S1" && on a sync
    vault_has PLUM
}

begins_titled() { # SESSION TITLE [LINE]: as the client begins a session after /clear
    local file && file=$(transcript a "$SHOP_A" "$1")
    put "$file" "{\"type\":\"custom-title\",\"customTitle\":\"$2\",\"sessionId\":\"$1\"}
{\"type\":\"agent-name\",\"agentName\":\"$2\",\"sessionId\":\"$1\"}"
    [[ -z ${3-} ]] || echo "$3" >>"$file"
    put "${file%.jsonl}/custom-title.json" "{\"customTitle\":\"$2\"}"
    turn a "$SHOP_A" "$1" "in the open" && helper rename "$file" "$SHOP_A" "$2"
}

test_a_title_that_clear_brings_stays_if_its_session_has_gone() {
    turn a "$SHOP_A" "$S1" harmless && helper rename "$(transcript a "$SHOP_A" "$S1")" "$SHOP_A" PUBLIC
    machines a b
    local clear='{"type":"user","uuid":"c1ea4","parentUuid":null,"message":{"content":"<command-name>/clear</command-name>"}}'
    begins_titled "$S2" HUSH "$clear" && begins_titled "$S3" PUBLIC "${clear/c1ea4/c2ea4}"
    begins_titled 44444444-4444-4444-8444-444444444444 HUSH "${clear/c1ea4/c3ea4}"
    on a sync && on b sync
    says '"in the open"' && says '"PUBLIC"'
    equal "$(git -C "$VAULT" log -p --text | grep -c HUSH || true)" 0
}

test_a_title_that_clear_brings_from_an_ignored_session_stays() {
    turn a "$SHOP_A" "$S1" harmless
    machines a b
    on a ignore --session "$S1"
    local old new && old=$(transcript a "$SHOP_A" "$S1") new=$(transcript a "$SHOP_A" "$S2")
    helper rename "$old" "$SHOP_A" HUSH
    begins_titled "$S2" HUSH && begins_titled "$S3" PUBLIC
    on a sync && on b sync
    says '"in the open"' && says '"PUBLIC"'
    rm "$old"
    turn a "$SHOP_A" "$S2" more && helper rename "$new" "$SHOP_A" HUSH
    on a sync && on b sync
    resumes "$(transcript b "$B/claude-sessions/shop" "$S2")" "in the open" more
    equal "$(git -C "$VAULT" log -p --text | grep -c HUSH || true)" 0
    has "$new" HUSH
    at_rest a b
    begins_titled 44444444-4444-4444-8444-444444444444 HUSH && on a sync
    equal "$(git -C "$VAULT" log -p --text | grep -c HUSH || true)" 0
    helper rename "$new" "$SHOP_A" "NO LONGER HUSHED" && on a sync && on b sessions
    says "NO LONGER HUSHED"
}
