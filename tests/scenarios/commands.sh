# shellcheck shell=bash source-path=SCRIPTDIR
# The everyday commands and their listings.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

test_a_turn_goes_there_and_back() {
    shared_session
    turn a "$SHOP_A" "$S1" "edit $SHOP_A/x.py and $A/notes"
    cp "$FILE_A" before
    on a push
    on b pull
    resumes "$FILE_B" one "edit $SHOP_B/x.py and $B/notes"
    lacks "$FILE_B" "$A/"
    turn b "$SHOP_B" "$S1" "see $SHOP_B/y.py"
    on b sync
    on a sync
    resumes "$FILE_A" one "edit $SHOP_A/x.py and $A/notes" "see $SHOP_A/y.py"
    cmp before <(head -n 8 "$FILE_A")
    at_rest a b
}

test_push_only_sends_and_pull_only_receives() {
    shared_session
    on a config work off && on b config work off && on a sync && on b sync
    turn a "$SHOP_A" "$S1" two
    turn b "$SHOP_B" "$S2" other
    on a push
    on b push --json
    json "[step['id'] for step in j['sent']], j['received']" "(['$S2'], [])"
    resumes "$FILE_B" one
    turn a "$SHOP_A" "$S1" three
    local before && before=$(tip)
    on a pull --json
    json "j['sent'], [step['id'] for step in j['received']]" "([], ['$S2'])"
    equal "$(tip)" "$before"
}

test_dry_run_and_status_show_the_plan_and_change_nothing() {
    shared_session
    turn a "$SHOP_A" "$S1" two
    on a push
    turn b "$SHOP_B" "$S2" other
    local before && before=$(tip && helper fingerprint "$B/.claude")
    on b sync --dry-run
    says "Would send"
    says "Would receive"
    on b status
    says "To send"
    says "To receive"
    says "Last sync:"
    never_says never
    on b status --json
    json "j['outgoing'][0]['id'], j['incoming'][0]['id'], j['reachable'], j['last_sync'][-1]" "('$S2', '$S1', True, 'Z')"
    on b sync --dry-run --json
    local plan && plan=$(helper json "$OUT" "j['sent'], j['received']")
    equal "$(tip && helper fingerprint "$B/.claude")" "$before"
    on b sync --json
    json "j['sent'], j['received']" "$plan"
    on b status
    says "Everything is in sync"
}

test_one_session_or_one_project() {
    machines a b
    turn a "$A/shop" "$S1" one
    turn a "$A/shop" "$S2" two
    turn a "$A/Blog" "$S3" three
    on a push --session "$S1" --json
    json "[step['id'] for step in j['sent']]" "['$S1']"
    on a push --project blog --json
    json "[step['id'] for step in j['sent']]" "['$S3']"
    on a push --json
    json "[step['id'] for step in j['sent']]" "['$S2']"
    on b pull --project shop --session "$S2"
    equal "$(copies b '*')" 1
    on b pull --project blog
    equal "$(copies b "$S1") $(copies b "$S3")" "0 1"
    on b pull
    equal "$(copies b '*')" 3
}

test_a_session_goes_by_the_short_id_that_is_listed() {
    machines a b
    turn a "$A/shop" "$S1" one
    turn a "$A/shop" "1111aaaa${S2:8}" two
    exits 2 a push --session 1111
    says "$S1"
    on a push --session "${S1:0:8}"
    on b pull --session "${S1:0:8}"
    equal "$(copies b '*') $(copies b "$S1")" "1 1"
}

test_an_unknown_session_or_project_is_an_error() {
    shared_session
    exits 2 a push --session "$S3"
    says "ccsync sessions"
    exits 2 a pull --session ../x
    exits 2 a sync --project shpo
    says "ccsync projects"
}

test_sessions_lists_title_project_machine_age_size_and_state() {
    shared_session
    helper rename "$FILE_A" "$SHOP_A" $'Fix the \e[31mCart'
    turn a "$A/blog" "$S2" "write a post"
    helper age "$(transcript a "$A/blog" "$S2")" 5
    on a push
    turn b "$SHOP_B" "$S3" unsent
    on b sessions --json
    column id "$S3 $S1 $S2"
    column state "to-push to-pull to-pull"
    column project "shop shop blog"
    column machine "b a a"
    json "j[0]['title'], j[2]['age_seconds'] // 86400" "('unsent', 5)"
    json "j[2]['size']" "$(($(wc -c <"$(transcript a "$A/blog" "$S2")")))"
    on b sessions cart SHOP
    says "Fix the"
    never_says $'\e'
    never_says "write a post"
    on b sync
    rm "$FILE_B"
    on b sessions --json
    column state "synced vault-only synced"
    on b sessions nonesuch
    says "None found"
}

test_projects_and_machines() {
    turn a "$A/blog" "$S2" post
    shared_session
    on b projects --json
    column key "blog shop"
    column bound "False True"
    column path "$B/claude-sessions/blog $SHOP_B"
    json "j[1]['machines'], j[1]['remotes'], j[1]['sessions']" "(['a', 'b'], ['example.invalid/ann/shop'], 1)"
    on b projects
    says unbound
    on b status --json
    json "j['unbound']" "['blog']"
    on b machines --json
    column home "$A $B"
    column here "False True"
    on b machines
    says "b (this one)"
}

test_status_warns_of_a_newer_client() {
    shared_session
    FIELDS='{"version": "2.1.1000"}' turn b "$SHOP_B" "$S2" newer
    on b sync
    on a sync
    on a status
    says "b runs Claude Code 2.1.1000"
    on b status --json
    json "j['warnings']" "[]"
}

test_config() {
    shared_session
    on b config
    says history-paths
    exits 2 b config history-paths sometimes
    says "rewrite or keep"
    exits 2 b config colour red
    exits 2 b config machine z
    on b config note "the desk"
    on b config history-paths keep --json
    json j "{'history-paths': 'keep'}"
    turn a "$SHOP_A" "$S1" "open $SHOP_A/x"
    on a push
    on b sync
    resumes "$FILE_B" one "open $SHOP_A/x"
    lacks "$FILE_B" "\"cwd\":\"$SHOP_A\""
    on a machines
    says "the desk"
}

test_progress_shows_on_a_terminal_only() { # slow
    shared_session
    put slow/git "#!/bin/sh
case \"\$*\" in *' fetch '*) sleep 0.5 ;; esac
exec '$(type -P git)' \"\$@\""
    chmod +x slow/git
    turn a "$SHOP_A" "$S1" two
    with PATH="$SANDBOX/slow:$PATH" "$PYTHON" "$HERE/helper.py" terminal "" -- on a sync
    says "…"
    with PATH="$SANDBOX/slow:$PATH" -- on b sync
    equal "$(cat "$ERR")" ""
}

test_a_title_shows_no_token() {
    turn a "$SHOP_A" "$S1" "see $(holder a "$SHOP_A") {{x}}"
    machines a
    on a sessions --json
    column title "see ~/.claude/projects/shop {{x}}"
}

test_many_items_are_summed_up_unless_it_is_verbose() {
    local session
    for session in "$S1" "$S2" "$S3" "${S1/1/4}"; do turn a "$SHOP_A" "$session" words; done
    put "$A/.claude/settings.json" '{"model": "opus", "permissions": {"allow": ["Bash(a)", "Bash(b)", "Bash(c)"]}}'
    machines a
    says "  session ×4: 11111111, 22222222, 33333333, 41111111"
    init b "$URL"
    says "  setting ×4: model, permissions.allow (3)"
    never_says "$S1"
    init c "$URL" --verbose
    says "session $S1"
    says "setting permissions.allow Bash(c): from a"
    turn a "$SHOP_A" "$S1" more
    on a status
    says 'session 11111111 "words": new turns'
    on a status --json
    json "j['outgoing'][0]['id']" "$S1"
}
