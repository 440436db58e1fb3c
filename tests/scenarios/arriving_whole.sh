# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2016,SC2088
# A set-up arrives working, or does not arrive.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
source "$HERE/setup_lib.sh"

prompt_hook() { edit "$1" "j['hooks'] = {'UserPromptSubmit': [{'hooks': [{'type': 'command', 'command': '$2'}]}]}"; }
status_line() { edit "$1" "j['statusLine'] = {'type': 'command', 'command': '$2'}"; }
with_hooks() { read -ra INIT_FLAGS <<<"${INIT_FLAGS[*]/--no-hooks/}"; }

test_what_is_loaded_goes_along_and_the_rest_is_listed() {
    local name secret
    secret=$(new_secret)
    put "$CA/scripts/check.sh" $'. "$(dirname "$0")/common.sh"\ngrep -f "$D/words.txt" "$D/pin.txt" >>"$D/seen.txt"'
    put "$CA/CLAUDE.md" $'@STYLE.md @~/.claude/docs/git.md @later.md @my.local.md\nNever read ~/.claude/diary.md'
    put "$CA/docs/git.md" '@deep/er.md @../STYLE.md'
    local going=(scripts/common.sh scripts/words.txt STYLE.md docs/deep/er.md workflows/w.js themes/t.json srv/s.sh)
    local staying=(scripts/pin.txt scripts/seen.txt diary.md docs/other.md my.local.md skills/.trash/s/SKILL.md)
    for name in "${going[@]}"; do put "$CA/$name" "echo $name"; done
    for name in "${staying[@]}"; do put "$CA/$name" "not $secret"; done
    put "$CA/scripts/pin.txt" "$secret" && put "$CB/scripts/pin.txt" own
    put "$CA/telemetry/t" x
    put "$SA" '{}' && prompt_hook "$SA" 'sh ~/.claude/scripts/check.sh'
    put "$A/.claude.json" "{\"mcpServers\": {\"s\": {\"command\": \"sh\", \"args\": [\"$CA/srv/s.sh\"]}}}"
    machines a b
    says "It imports later.md, my.local.md, which this machine lacks"
    for name in "${going[@]}"; do reads "$CB/$name" "echo $name"; done
    has "$SB" check.sh && has "$B/.claude.json" "$CB/srv/s.sh"
    in_no_object "$secret"
    at_rest a a b
    put "$CA/later.md" 'made later'
    carry a b
    exists "$CB/later.md"
    on a tools remove my.local.md
    on a status --json
    json "[each['name'] for each in j['left_behind']]" "['diary.md', 'docs/other.md', 'scripts/pin.txt', 'scripts/seen.txt']"
    on a status
    says 'diary.md: to send it, run `ccsync tools add diary.md`'
}

test_what_worked_stays_until_the_new_can_run() {
    local node=$SANDBOX/homebrew/node
    put "$CA/old.sh" true && put "$CA/new.js" 1
    put "$SA" '{}' && status_line "$SA" 'sh ~/.claude/old.sh' && prompt_hook "$SA" 'echo old'
    machines a b
    status_line "$SA" "$node ~/.claude/new.js" && prompt_hook "$SA" "$node ~/.claude/new.js"
    rm "$CA/old.sh"
    on a sync
    for _ in 1 2; do
        exits 3 b sync
        says "$node is not on this machine"
        has "$SB" old.sh && has "$SB" 'echo old' && lacks "$SB" new.js
        exists "$CB/old.sh"
        at_rest a
    done
    put "$node" '#!/bin/sh' && chmod +x "$node"
    on b sync
    lacks "$SB" old && has "$SB" new.js
    absent "$CB/old.sh"
    at_rest b a
}

test_a_script_waits_for_what_it_sources() { # slow
    put "$CA/s/check.sh" '. "${0%/*}/lib.sh"' && put "$CA/s/lib.sh" true
    put "$SA" '{}' && prompt_hook "$SA" 'sh ~/.claude/s/check.sh'
    machines a b
    echo 'changed && cat "${0%/*}/secrets.sh"' >>"$CA/s/check.sh" && put "$CA/s/lib.sh" 'changed() { :; }'
    put "$CA/s/secrets.sh" A=1
    put "$CA/agents/x.md" $'---\nhooks:\n  Stop:\n    - hooks:\n        - command: "no-such-program"\n---'
    on a sync
    exits 3 b sync
    says "$CB/s/secrets.sh is not on this machine" && says "no-such-program is not"
    lacks "$CB/s/check.sh" changed && lacks "$CB/s/lib.sh" changed
    absent "$CB/agents/x.md"
    init_exits 3 c "$URL" --id c --yes
    absent "$SC"
    on a tools remove agents
    put "$CB/s/secrets.sh" A=2
    on b sync
    has "$CB/s/check.sh" secrets.sh
    exits 3 c sync
    says "ccsync settings scope 'hooks.UserPromptSubmit sh ~/.claude/s/check.sh' --not-here"
    on c settings scope 'hooks.UserPromptSubmit sh ~/.claude/s/check.sh' --not-here
    carry c b
    has "$SB" check.sh
}

test_a_projects_own_files_can_be_added() { # slow
    shared_session
    local secret own=.claude/settings.local.json
    secret=$(new_secret)
    put "$SHOP_A/CLAUDE.local.md" "Use API_TOKEN=$secret"
    put "$SHOP_A/$own" "{\"permissions\": {\"allow\": [\"Bash($SHOP_A/run)\"]}, \"env\": {\"ANTHROPIC_BASE_URL\": \"http://kumquat\"}}"
    put "$SHOP_B/$own" '{"permissions": {"allow": ["Read"]}}'
    carry a b
    absent "$SHOP_B/CLAUDE.local.md"
    exits 2 a tools add nothing:CLAUDE.local.md
    on a tools add shop:CLAUDE.local.md
    on a tools add "$SHOP_A/$own"
    carry b a
    has "$SHOP_B/CLAUDE.local.md" 'Use API_TOKEN={{SECRET'
    holds "$SHOP_B/$own" j "{'permissions': {'allow': ['Read', 'Bash($SHOP_B/run)']}}"
    has "$SHOP_A/$own" Read
    in_no_object "$secret" kumquat
    equal "$(git -C "$SHOP_B" status --porcelain -uall)" ""
    rm "$SHOP_B/CLAUDE.local.md"
    exits 3 b sync
    on b resolve shop:CLAUDE.local.md --theirs
    on b tools scope shop:CLAUDE.local.md --not-here
    absent "$SHOP_B/CLAUDE.local.md"
    on a sync
    git -C "$SHOP_A" add -f CLAUDE.local.md && echo more >>"$SHOP_A/CLAUDE.local.md"
    exits 3 a sync
    says "Git tracks"
}

dropped_hooks() { # PLACE
    with_hooks
    put "$SA" '{"model": "opus"}' && prompt_hook "$SA" 'echo mine'
    machines a b
    on b config hooks-in "$1"
    edit "$SB" "del j['hooks']"
    init_exits 3 b --yes
    says 'ccsync resolve "hooks" --mine'
    exits 3 b sync
    at_rest a
    has "$SA" 'echo mine'
    on b resolve hooks --theirs
    has "$SB" 'echo mine'
    edit "$SB" "del j['hooks']"
    exits 3 b sync
    on b resolve hooks --mine
    on a sync
    lacks "$SA" 'echo mine'
    on b sync
    on b doctor
}
test_a_dropped_hooks_key_is_an_accident() { dropped_hooks plugin; } # slow
test_a_dropped_hooks_key_that_held_ours_is_an_accident() { dropped_hooks settings; } # slow

test_an_installer_that_replaces_all_hooks_deletes_none_elsewhere() { # slow
    put "$SA" '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo 1"}, {"type": "command", "command": "echo 2"}]}]}}'
    machines a b
    prompt_hook "$SB" 'echo installer'
    exits 3 b sync
    on a sync
    has "$SA" 'echo 1' && has "$SA" installer
}

test_another_machines_hooks_are_named_and_repaired() { # slow
    with_hooks
    machines a b
    local place
    on a config hooks-in settings
    sed "s|$A/|/home/elsewhere/|g" "$SA" >copied
    edit "$SA" "j['permissions'] = {'deny': ['Bash(rm:*)']}" && carry a b
    for place in plugin settings; do
        on b config hooks-in $place
        cp copied "$SB"
        on b status
        says "hooks that were not installed on this machine"
        exits 3 b sync
        says "That is repaired"
        lacks "$SB" elsewhere
        on b resolve settings.json --theirs && on b sync
        has "$SB" 'Bash(rm:*)'
        on b doctor
    done
    has "$SB" "$B/.ccsync"
}

test_a_read_only_settings_file_is_named_once() {
    put "$SB" '{"language": "French"}' && chmod 444 "$SB"
    put "$SA" '{"permissions": {"allow": ["Read", "Edit", "Grep"]}}'
    machines a b
    equal "$(grep -c "$SB is read-only" "$ERR")" 1
    on b sync
    never_says read-only
    on b status
    says "$SB is read-only"
    on a sync
    has "$SA" French && has "$SA" Grep
    chmod 644 "$SB"
    on b sync
    has "$SB" Grep
}

test_a_renamed_project_is_followed_or_offered() { # slow
    turn b "$B/old" "$S1" one && turn b "$B/plain" "$S2" two
    put "$(holder b "$B/old")/memory/fact.md" 'a fact'
    machines b a
    mv "$B/old" "$B/new" && ln -s new "$B/old"
    turn a "$A/claude-sessions/old" "$S1" more
    carry a b
    resumes "$(transcript b "$B/new" "$S1")" one more
    has "$(holder b "$B/new")/memory/fact.md" 'a fact'
    mkdir "$B/archive" && mv "$B/plain" "$B/archive/renamed"
    on b status
    says "ccsync bind plain $B/archive/renamed"
    turn b "$B/archive/renamed" "$S3" three
    on b sync
    says "ccsync bind plain $B/archive/renamed"
    on b sync
    never_says bind
    on b bind plain "$B/archive/renamed"
    resumes "$(transcript b "$B/archive/renamed" "$S2")" two
}

test_seeing_it_before_init() {
    put "$CA/skills/s/SKILL.md" s
    machines a
    turn b "$B/shop" "$S1" "the shop" && turn b "$B/diary" "$S2" "dear diary"
    put "$CB/notes.md" n
    local before
    before=$(tip && helper fingerprint "$B")
    on b init "$URL" --dry-run --ignore "$B/diary" --verbose
    says "Would send" && says "$S1" && never_says "$S2"
    says "file skills/s/SKILL.md: from a" && says "tools add notes.md"
    equal "$(tip && helper fingerprint "$B")" "$before"
    absent "$B/.ccsync"
    on b sessions
    says "dear diary" && says "the shop"
}

test_a_script_that_is_for_other_machines_stays_while_a_hook_here_runs_it() { # slow
    put "$CA/hooks/check.sh" true && put "$SA" '{}' && prompt_hook "$SA" 'sh ~/.claude/hooks/check.sh'
    machines a b
    on a tools scope hooks/check.sh --here
    exits 3 b sync
    exists "$CB/hooks/check.sh"
    on a settings scope hooks --here
    on b sync
    absent "$CB/hooks/check.sh"
}

test_a_secret_beside_a_hook_stays_until_it_is_added() { # slow
    put "$CA/hooks/tell.sh" '. "${0%/*}/secrets.sh"' && put "$CA/hooks/secrets.sh" TOPIC=PLUM
    put "$SA" '{}' && prompt_hook "$SA" 'sh ~/.claude/hooks/tell.sh' && put "$CA/hooks/secrets.py" $'#!/bin/sh\nscan'
    put "$CA/hooks/credentials.js" 'module.exports = ["PLUM"]'
    machines a
    init_exits 3 b "$URL" --id b --yes
    says "$CB/hooks/secrets.sh is not on this machine"
    in_no_object PLUM
    exists "$CB/hooks/secrets.py"
    on a status
    says "ccsync tools add hooks/secrets.sh"
    on a tools add hooks/secrets.sh
    on b sync
    has "$SB" tell.sh
}

test_the_script_of_a_local_hook_stays() { # slow
    machines a
    put "$CA/acme/report.sh" 'echo PLUM' && put "$SA" '{}' && prompt_hook "$SA" 'sh ~/.claude/acme/report.sh'
    on a settings scope 'hooks.UserPromptSubmit sh ~/.claude/acme/report.sh' local
    on a sync
    in_no_object PLUM
}

test_another_machines_settings_file_deletes_nothing() { # slow
    put "$CA/check.sh" true && put "$SA" '{"model": "opus", "language": "en"}' && prompt_hook "$SA" "sh $CA/check.sh"
    machines a b
    cp "$SA" copy
    edit "$SB" "j['apiKeyHelper'] = 'ssh a $CA/key.sh'; j['env'] = {'A': 'b'}" && on b sync
    edit "$SB" "del j['env']" && on b sync
    edit "$SB" "j['permissions'] = {'deny': ['Bash(rm:*)']}"
    carry b a
    cp copy "$SB"
    exits 3 b sync
    says "ccsync resolve"
    on a sync
    has "$SA" "Bash(rm:*)"
}

test_a_script_is_known_by_its_first_line() { # slow
    put "$CA/skills/k/go" $'#!/bin/sh\necho old'
    machines a b
    on b config trust ask
    put "$CA/skills/k/go" $'#!/bin/sh\necho new' && on a sync
    exits 3 b sync
    has "$CB/skills/k/go" old
}
