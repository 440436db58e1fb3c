# shellcheck shell=bash source-path=SCRIPTDIR
# slow
# When the worker tries, goes on trying, and stops.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"

is_pausing_long() { [[ -e refused && $(wc -l <refused) -ge 4 ]]; }
has_failed() { eventually grep -qs "failed" "$SANDBOX/$1/.ccsync/ccsync.log"; }
open_on_a() { fire a SessionStart source=resume "session_id=$S1" "transcript_path=$FILE_A" "cwd=$SHOP_A" && worker_ends a; }
refuse_pushes() { put "$VAULT/hooks/pre-receive" "#!/bin/sh
echo >>'$SANDBOX/refused' && echo '$1' && exit 1" && chmod +x "$VAULT/hooks/pre-receive"; }

test_an_old_request_does_not_hurry_the_push_of_a_new_answer() {
    automatic_pair
    close_gate
    mkdir -p "$A/.ccsync/requests" && touch -t 202001010000 "$A/.ccsync/requests/turn-old"
    fire a Stop && touch stopped
    eventually test -e at-gate
    below 700 "$("$PYTHON" -c 'import os; print(int(1000 * (os.stat("at-gate").st_mtime - os.stat("stopped").st_mtime)))')"
    open_gate
    worker_ends a
}

test_the_first_prompt_checks_again_when_the_start_could_not_reach_the_vault() {
    automatic_pair
    turn a "$SHOP_A" "$S1" two && on a push
    touch -t 202001010000 "$B/.ccsync/cache/last-sync"
    offline && reopen_on_b && worker_ends b && online
    prompt_on_b hello
    is_held
    close_on_b
}

test_a_session_whose_start_hook_never_ran_is_checked_at_its_prompt() {
    automatic_pair
    turn a "$SHOP_A" "$S1" two && on a push
    touch -t 202001010000 "$B/.ccsync/cache/last-sync"
    prompt_on_b hello
    is_held
    close_on_b
}

test_closing_one_of_two_terminals_leaves_the_session_open() {
    automatic_pair
    sleep 100 &
    with CLAUDE_PID=$! -- reopen_on_b
    reopen_on_b
    close_on_b
    cp "$B/.ccsync/open/$S1.json" "$OUT" && json "[pid for pid, _ in j['clients']]" "[$!]"
    kill $!
}

test_a_turn_that_another_hook_prolongs_is_watched() {
    automatic_pair
    open_on_a
    client_says a busy
    turn a "$SHOP_A" "$S1" stopped && fire a Stop "session_id=$S1"
    eventually vault_has stopped
    turn a "$SHOP_A" "$S1" prolonged
    client_says a idle
    worker_ends a
    vault_has prolonged
}

test_nothing_leaves_after_uninstall() {
    automatic_pair
    cp -R "$A/.claude" loaded
    on a uninstall --yes
    turn a "$SHOP_A" "$S1" afterwards
    cp -R loaded/skills "$A/.claude" && fire a Stop "session_id=$S1"
    sleep 3
    absent "$A/.ccsync/cache/store.git"
    init a "$URL"
    turn a "$SHOP_A" "$S1" again && fire a Stop "session_id=$S1"
    eventually vault_has again
    worker_ends a
}

test_a_passing_refusal_is_tried_again_and_idle_looks_do_not_hurry_that() {
    automatic_pair
    open_on_a
    refuse_pushes "Internal API unreachable"
    turn a "$SHOP_A" "$S1" refused && fire a Stop "session_id=$S1"
    has_failed a
    local _
    for _ in {1..10}; do touch "$A/.ccsync/requests/pull-idle" && sleep 0.5; done
    below "$(wc -l <refused)" 4
    rm "$VAULT/hooks/pre-receive"
    worker_ends a
    vault_has refused
}

test_a_waiting_worker_heeds_a_shorter_interval() {
    automatic_pair
    on a config push-interval 3600
    turn a "$SHOP_A" "$S1" two && fire a Stop && worker_ends a
    turn a "$SHOP_A" "$S1" waiting && fire a Stop && sleep 2
    on a config push-interval 0
    worker_ends a
    vault_has waiting
}

test_a_start_after_a_mended_login_ends_the_pause() {
    automatic_pair
    put "$SANDBOX/keyless/git" "#!/bin/bash
[[ -e '$SANDBOX/mended' || ! \" \$* \" =~ \ (fetch|push)\  ]] && exec '$(type -P git)' \"\$@\"
echo >>'$SANDBOX/refused' && echo 'Permission denied (publickey).' >&2 && exit 128" && chmod +x keyless/git
    PATH=$SANDBOX/keyless:$PATH
    turn a "$SHOP_A" "$S1" waiting && fire a Stop
    eventually is_pausing_long
    touch mended
    start a
    never_says "not synced"
    worker_ends a
}
