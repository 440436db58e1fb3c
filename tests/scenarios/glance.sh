# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2119
# Whether it is safe to close the lid, and what was I doing.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

first_line_is() { equal "$(head -n 1 "$OUT")" "$1"; }
line_of_mod() { echo "{\"session_id\": \"$S1\"}" | with X=1 -- on "$1" hook idle && json "j['line']" "$2"; }
prompt_on_a() { fire a UserPromptSubmit "session_id=$S1" "transcript_path=$FILE_A" "cwd=$SHOP_A" prompt=next; }
open_on_a() { fire a SessionStart source=resume "session_id=$S1" "transcript_path=$FILE_A" "cwd=$SHOP_A"; }
no_requests() { [[ -z $(ls -A "$SANDBOX/$1/.ccsync/requests") ]]; }
on_a_terminal() { with "$PYTHON" "$HERE/helper.py" terminal "$1" -- "${@:2}"; }

test_an_outage_is_told_once_and_is_gone_when_it_is_over() {
    automatic_pair
    on a sync && on a status --line && first_line_is "all sent"
    open_on_a
    offline
    turn a "$SHOP_A" "$S1" two
    on a status --line && first_line_is "not sent yet"
    fire a Stop "session_id=$S1"
    eventually grep -qs "sync failed" "$A/.ccsync/ccsync.log"
    prompt_on_a
    json "j['systemMessage']" "ccsync on a: not sent: the vault is out of reach"
    prompt_on_a
    never_says "not sent"
    line_of_mod a "not sent: the vault is out of reach"
    on a status --line && first_line_is "not sent: the vault is out of reach"
    online
    fire a SessionEnd "session_id=$S1"
    worker_ends a
    line_of_mod a ""
}

test_a_session_that_has_touched_what_is_ignored_does_not_look_sent() {
    automatic_pair
    mkdir "$A/client" && on a ignore --project "$A/client"
    open_on_a
    uses a "$SHOP_A" "$S1" Read "{\"file_path\": \"$A/client/x.py\"}"
    fire a Stop "session_id=$S1" && worker_ends a
    local line="not sent: this session has touched what is ignored; see \`ccsync status\`"
    line_of_mod a "$line"
    on a status --line && first_line_is "$line"
    on a status && equal "$(grep -c "It has touched" "$OUT")" 1
    fire a SessionEnd "session_id=$S1" && worker_ends a
    on a status --line && first_line_is "all sent"
}

test_an_outage_is_counted_from_the_last_sync() {
    automatic_pair
    helper age "$A/.ccsync/cache/last-sync" 7
    offline
    open_on_a
    says "not synced for 7 d"
    online && fire a SessionEnd "session_id=$S1" && worker_ends a
}

test_an_outage_that_is_over_or_holds_nothing_back_is_no_news() {
    automatic_pair
    on a sync
    offline
    fire a Stop "session_id=$S1" && worker_ends a
    absent "$A/.ccsync/cache/unsent.json"
    online
    on a status
    first_line_is "Everything is in sync."
    never_says "Cannot reach"
}

test_a_prompt_asks_first_when_the_session_is_open_elsewhere() {
    automatic_pair
    open_on_a
    turn a "$SHOP_A" "$S1" two && on a push
    reopen_on_b
    json "j['systemMessage'].splitlines()[0].partition(', last')[0]" "ccsync on b: This conversation is also open on a"
    eventually no_requests b
    on a pull
    turn b "$SHOP_B" "$S1" three && on b push
    prompt_on_a
    is_held
    on a status
    first_line_is "Not in sync: the open session ${S1:0:8} is behind."
    fire a SessionEnd "session_id=$S1" && close_on_b && worker_ends a
}

test_the_verdict_does_not_vouch_for_a_vault_that_another_sync_kept_it_from_asking() { # slow
    machines a
    with flock "$A/.ccsync/sync.lock" -- on a status
    first_line_is "Not in sync: a sync is under way."
}

test_the_verdict_knows_of_work_that_stays_and_of_work_that_waits() {
    two_checkouts
    on a status && first_line_is "Everything is in sync."
    put "$WA/one" begun && put "$WA/dump.csv" 1,2
    leave_a
    on a status && first_line_is "Not in sync: some work stays here."
    on a status --line && first_line_is "sent, but for stray files"
    on b sync
    on b status && first_line_is "Not in sync: work from elsewhere waits."
    says "ccsync work apply shop --from a"
    resume_on b
    on b status && first_line_is "Everything is in sync."
}

test_a_new_session_is_told_of_what_is_newer_elsewhere() {
    two_checkouts
    on a config start-budget 50
    put "$WA/one" begun && leave_a
    start a "$WA" && json "'systemMessage' in j" False
    resume_on b
    put "$WB/one" finished && commit "$WB" finished && gb push -q && leave_b
    worker_ends a && on a pull
    start a "$WA"
    json "len(j['systemMessage'].splitlines())" 1
    says "b has a newer conversation of this project"
    says "b went on from the edits in $WA. \`/sync-work apply shop --from b\` clears them"
    json "'/sync-work apply' in j['hookSpecificOutput']['additionalContext']" True
    worker_ends a
    on a work apply shop --from b
    alike
    turn a "$WA" "$S2" newest && on a sync
    start a "$WA" && json "'systemMessage' in j" False
    worker_ends a
}

test_a_missing_env_is_news_once_and_zeros_are_not_listed() {
    two_checkouts
    on b work
    says "None found"
    put "$WA/.env" "MODE=dev" && put "$WA/one" begun && leave_a
    never_says "0 unpushed"
    resume_on b
    says "which git ignores and which is missing here"
    put "$WA/one" more && leave_a
    resume_on b
    never_says missing
}

test_no_words_give_the_overview_and_this_projects_sessions_come_first() {
    two_checkouts
    ga switch -qc feature && put "$WA/one" begun
    turn a "$WA" "$S1" "round it down"
    turn a "$A/notes" "$S2" "plan the trip"
    on a sync && on b sync
    on_a_terminal "" on b
    says "Not in sync: work from elsewhere waits."
    says "shop on feature, changed: one"
    says "> round it down"
    turn a "$WA" "$S1" "and show the cents" && on a sync
    on_a_terminal "" on b
    says "> and show the cents"
    on b
    says "COMMAND --help"
    cd "$WB"
    exits 2 b resume
    equal "$(awk 'NR == 2 {print $2}' "$OUT")" "${S1:0:8}"
}

test_the_picker_filters_and_previews() { # slow
    command -v fzf >/dev/null || skip "fzf is not installed, so the picker is NOT tested"
    two_checkouts
    turn a "$A/notes" "$S2" "plan the trip" "to Lisbon" && on a sync
    screen_has() { tmux -S socket capture-pane -pJ | grep -F "$1" >/dev/null; }
    tmux -S socket new-session -d -x 80 -y 24 "env -i HOME='$B' TERM=xterm PATH='$PATH' '$PYTHON' '$PROGRAM' resume; sleep 20"
    eventually screen_has "plan the trip"
    tmux -S socket send-keys trip
    eventually screen_has "to Lisbon"
    tmux -S socket send-keys Enter
    eventually screen_has "claude in"
    screen_has notes
    tmux -S socket kill-server
}

test_a_prompt_asks_first_while_another_machine_is_in_use() {
    automatic_pair
    open_on_a
    turn a "$SHOP_A" "$S1" two && on a push
    reopen_on_b
    turn b "$SHOP_B" "$S1" three && on b push
    prompt_on_a
    is_held
    fire a SessionEnd "session_id=$S1" && close_on_b && worker_ends a
}

test_a_pull_does_not_take_away_the_line_of_what_is_stuck() {
    automatic_pair
    on a ignore "$S3"
    put "$A/.claude/ccsync-private.json" '{broken'
    turn a "$SHOP_A" "$S1" two
    exits 3 a sync
    exits 3 a pull
    line_of_mod a "not sent: this needs you; see \`ccsync status\`"
    worker_ends a
}

test_going_back_to_the_work_that_arrived_is_a_change() {
    two_checkouts
    put "$WA/one" begun && leave_a && resume_on b
    put "$WB/one" wrong-turn && leave_b
    put "$WB/one" begun
    on b status --line && first_line_is "not sent yet"
}
