# shellcheck shell=bash source-path=SCRIPTDIR
# A session that stays open while it goes on elsewhere, and one that works for long.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"

goes_through() { never_says '"block"'; }
stale_on_b() {
    automatic_pair
    cp "$FILE_B" loaded
    reopen_on_b
    worker_ends b
    turn a "$SHOP_A" "$S1" two
    on a push
}
reload_on_b() {
    fire b SessionEnd "session_id=$S1" reason=resume
    reopen_on_b
}
# The client goes on from what it has loaded, whatever the file has gained since.
stale_turn_on_b() {
    local size && size=$(wc -c <loaded)
    mkdir -p stale && cp loaded "stale/$S1.jsonl"
    helper turn "stale/$S1.jsonl" "$SHOP_B" "$1"
    tail -c +$((size + 1)) "stale/$S1.jsonl" >>"$FILE_B"
}

test_a_prompt_is_held_until_the_session_is_loaded_again() {
    stale_on_b
    on b pull
    resumes "$FILE_B" one two
    fire b UserPromptSubmit "session_id=$S2" prompt=elsewhere
    goes_through
    prompt_on_b hello
    is_held
    says "a has 2 newer turns"
    says "/resume $S1"
    prompt_on_b "other words"
    is_held
    reload_on_b
    never_says "newer turns"
    prompt_on_b "yet others"
    goes_through
    close_on_b
}

test_a_reload_that_missed_the_turns_does_not_count() {
    stale_on_b
    on b pull
    prompt_on_b hello
    grep last-prompt loaded | tail -n 1 >>"$FILE_B"
    reload_on_b
    says "newer turns"
    reload_on_b
    never_says "newer turns"
    close_on_b
}

test_nobody_is_there_to_hold_a_script_or_a_wake_up() { # slow
    stale_on_b
    on b pull
    prompt_on_b "<task-notification>done"
    goes_through
    with CLAUDE_CODE_SESSION_ATTENDED=0 -- prompt_on_b script
    goes_through
    with CLAUDE_CODE_ENTRYPOINT=sdk-cli -- prompt_on_b script
    goes_through
    close_on_b
}

test_a_prompt_after_a_rest_asks_the_vault_first() {
    stale_on_b
    helper edit "$B/.ccsync/open/$S1.json" "j['clients'][0][1][2] = 1e9"
    touch -t 202001010000 "$B/.ccsync/cache/last-sync"
    prompt_on_b hello
    is_held
    close_on_b
}

test_the_first_prompt_checks_again_when_the_start_ran_out_of_time() { # slow
    automatic_pair
    on b config work off
    turn a "$SHOP_A" "$S1" two
    on a push
    on b config start-budget 0.2
    close_gate
    reopen_on_b
    never_says "newer turns"
    on b config start-budget 50
    (sleep 1 && open_gate) &
    prompt_on_b hello
    is_held
    close_on_b
}

test_a_slash_command_is_never_the_prompt_sent_again() { # slow
    stale_on_b
    on b pull
    local command
    for command in hello /sync-pull /sync-pull /sync-status; do
        prompt_on_b $command
        is_held
    done
    says "Machine b"
    close_on_b
}

test_going_on_all_the_same_keeps_both_sides_and_says_how_each_ends() { # slow
    stale_on_b
    on b pull
    prompt_on_b other
    prompt_on_b other
    goes_through
    stale_turn_on_b other
    fire b Stop "session_id=$S1"
    worker_ends b
    prompt_on_b next
    goes_through
    says "Both sides are kept"
    close_on_b
    start b
    local fork && on a sync && cp "$ERR" told-a && on a sessions "from b" --json && fork=$(helper json "$OUT" "j[0]['id']")
    local notice="\"one\" went on in two places. Both sides are kept. The side of a ends with \"two\": \
\`ccsync resume $S1\`. The side of b ends with \"other\": \`ccsync resume $fork\`."
    has told-a "$notice"
    lacks "$B/.ccsync/ccsync.log" '"other"'
    resumes "$FILE_B" one two
    resumes "$(transcript a "$SHOP_A" "$fork")" one other
    worker_ends b
}

test_forgetting_takes_the_quotes_out_of_unread_news() { # slow
    stale_on_b
    turn b "$SHOP_B" "$S1" PLUM
    close_on_b
    has "$B/.ccsync/cache/outcome.json" PLUM
    on b sessions "from b" --json
    on b forget "$(helper json "$OUT" "j[0]['id']")" --yes
    lacks "$B/.ccsync/cache/outcome.json" PLUM
}

test_a_long_turn_and_its_end_by_escape_need_no_hook() { # slow
    automatic_pair
    fire a SessionStart source=resume "session_id=$S1" "transcript_path=$FILE_A" "cwd=$SHOP_A"
    client_says a busy
    fire a UserPromptSubmit "session_id=$S1" prompt=long
    turn a "$SHOP_A" "$S1" begun
    eventually vault_has begun
    put "$SHOP_A/cart.py" edited-meanwhile
    eventually vault_has edited-meanwhile work
    reopen_on_b
    says "still running on a"
    local before && before=$(commits)
    sleep 5
    below "$(commits)" $((before + 2))
    turn a "$SHOP_A" "$S1" interrupted
    client_says a idle
    worker_ends a
    vault_has interrupted
    close_on_b
    reopen_on_b
    says "also open on a"
    fire a SessionEnd "session_id=$S1" reason=other
    rm "$A/.claude/sessions/$$.json"
    worker_ends a
    reopen_on_b
    never_says "on a, last seen"
    close_on_b
}

test_the_last_lines_of_a_killed_client_go() { # slow
    automatic_pair
    on a config push-interval 3600
    sleep 600 &
    with CLAUDE_PID=$! -- fire a SessionStart source=resume "session_id=$S1" "transcript_path=$FILE_A"
    worker_ends a
    with CLAUDE_PID=$! -- fire a UserPromptSubmit "session_id=$S1" prompt=long
    turn a "$SHOP_A" "$S1" last
    rm -f "$A/.ccsync/cache/pace.json"
    kill -9 $!
    wait $! || true
    worker_ends a
    vault_has '"last"'
}

test_machines_shows_when_each_was_last_seen() {
    shared_session
    on b machines --json
    json "[row['seen_seconds'] < 600 for row in j]" "[True, True]"
    on b machines
    says " ago"
    at_rest a b
}

test_an_ignored_session_is_not_even_named_as_open() {
    automatic_pair
    turn a "$SHOP_A" "$S2" private
    on a ignore "$S2"
    fire a SessionStart source=resume "session_id=$S2"
    turn a "$SHOP_A" "$S1" two
    worker_ends a
    on a sync
    git -C "$VAULT" show HEAD:seen/a.json >"$OUT"
    json "j['sessions']" "{}"
}
