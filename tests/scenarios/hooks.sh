# shellcheck shell=bash source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"

test_a_turn_travels_with_no_command() {
    automatic_pair
    turn a "$SHOP_A" "$S1" two
    fire a Stop "session_id=$S1"
    equal "$(cat "$OUT" "$ERR")" ""
    worker_ends a
    start b "$SHOP_B"
    json "j['hookSpecificOutput']['hookEventName']" SessionStart
    json "j['systemMessage'].partition(' (')[0]" "ccsync on b: a has a newer conversation of this project"
    says "this machine is b"
    says "The project is shop, at $SHOP_B"
    resumes "$FILE_B" one two
    worker_ends b
}

test_hooks_go_beside_the_users_and_uninstall_gives_the_bytes_back() {
    local settings=$A/.claude/settings.json
    mkdir -p "$A/.claude" "$A/dotfiles"
    printf '\xef\xbb\xbf{"model": "opus",\r\n "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "SessionEnd": []}}' |
        tee before >"$A/dotfiles/settings.json"
    ln -s "$A/dotfiles/settings.json" "$settings"
    turn a "$SHOP_A" "$S1" one
    machines a
    cmp before "$settings"
    on a config hooks-in settings
    machines a
    cp "$settings" "$OUT"
    json "[len(j['hooks'][event]) for event in ('SessionStart', 'UserPromptSubmit', 'Stop', 'SessionEnd')]" "[1, 1, 2, 1]"
    json "j['model'], j['hooks']['Stop'][0]['hooks'][0]['command']" "('opus', 'say done')"
    exists "$A/.claude/commands/sync-push.md"
    HOME=$A "$A/.local/bin/ccsync" status
    exits 2 a uninstall
    on a uninstall --yes
    [[ -L $settings ]] || fail "the link was replaced"
    cmp before "$settings"
    absent "$A/.claude/commands"
    absent "$A/.local/bin/ccsync"
    resumes "$(transcript a "$SHOP_A" "$S1")" one
    at_rest a
}

test_uninstall_keeps_what_was_set_since() {
    machines a b
    on a config hooks-in settings && on b config hooks-in settings
    on b uninstall --yes
    absent "$B/.claude/settings.json"
    sed -i.old '1s/{/{"theme": "dark",/' "$A/.claude/settings.json"
    on a uninstall --yes
    cp "$A/.claude/settings.json" "$OUT"
    json j "{'theme': 'dark'}"
}

test_broken_settings_and_the_users_own_command_are_left_alone() {
    put "$A/.claude/settings.json" '{"model": "opus",}'
    put "$A/.claude/commands/sync-push.md" mine
    git init -q --bare "$VAULT"
    init_exits 3 a "$URL" --id a --yes
    says "settings.json is not valid JSON"
    says "sync-push.md is your own"
    equal "$(cat "$A/.claude/settings.json" "$A/.claude/commands/sync-push.md")" $'{"model": "opus",}\nmine'
}

test_no_hook_can_block_the_client() {
    machines a
    local event
    for event in SessionStart UserPromptSubmit Stop SessionEnd Unknown ""; do
        echo 'not JSON' | on a hook $event
    done
    worker_ends a
    echo '{' >"$A/.ccsync/config.json"
    start a
    says "config.json is damaged"
    worker_ends a
    rm -r "$A/.ccsync"
    for event in UserPromptSubmit Stop SessionEnd SessionStart; do fire a $event "session_id=$S1" prompt=hello; done
    json "'ccsync doctor' in j['systemMessage']" True
}

test_a_slow_remote_holds_up_no_hook() {
    automatic_pair
    on b config start-budget 0.3
    turn a "$SHOP_A" "$S1" two
    on a push
    turn a "$SHOP_A" "$S1" three
    close_gate
    start b
    fire a SessionEnd "session_id=$S1" reason=prompt_input_exit
    resumes "$FILE_B" one
    open_gate
    worker_ends a
    worker_ends b
    has "$FILE_B" two
    on b pull
    resumes "$FILE_B" one two three
}

test_requests_coalesce_and_the_last_turn_goes() { # slow
    automatic_pair
    on a pull
    local before number && before=$(commits)
    close_gate
    turn a "$SHOP_A" "$S1" 0
    fire a Stop
    eventually test -e "$SANDBOX/at-gate"
    for number in {1..6}; do
        turn a "$SHOP_A" "$S1" "$number"
        fire a Stop
    done
    open_gate
    worker_ends a
    equal "$(commits)" $((before + 2))
    on b pull
    resumes "$FILE_B" one {0..6}
}

test_pushes_keep_their_distance_but_a_closing_session_goes_ahead() { # slow
    automatic_pair
    on a config push-interval 3600
    turn a "$SHOP_A" "$S1" two
    fire a Stop
    worker_ends a
    local before && before=$(tip)
    turn a "$SHOP_A" "$S1" three
    fire a Stop
    sleep 2
    equal "$(tip)" "$before"
    fire a SessionEnd "session_id=$S1" reason=other
    worker_ends a
    on b pull
    resumes "$FILE_B" one two three
}

test_offline_work_is_named_and_goes_by_itself() { # slow
    automatic_pair
    turn a "$SHOP_A" "$S1" two
    offline
    start a
    json "len(j['systemMessage'].splitlines())" 1
    says "not synced for"
    says "Cannot reach the vault"
    has "$A/.ccsync/ccsync.log" "pull failed"
    online
    worker_ends a
    start a
    json "'systemMessage' in j" False
    on b pull
    resumes "$FILE_B" one two
    worker_ends a
}

test_a_short_outage_needs_no_further_hook() { # slow
    automatic_pair
    turn a "$SHOP_A" "$S1" two
    offline
    fire a Stop
    eventually grep -qs "sync failed" "$A/.ccsync/ccsync.log"
    online
    worker_ends a
    on b pull
    resumes "$FILE_B" one two
}

test_git_fails_rather_than_asking_for_a_password() {
    machines a
    on a config start-budget 50
    local port && port=$(helper free_port)
    "$PYTHON" -c "
from http.server import *
class Locked(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401), self.send_header('WWW-Authenticate', 'Basic realm=x'), self.end_headers()
server = HTTPServer(('127.0.0.1', $port), Locked)
open('listening', 'w').close()
server.serve_forever()" &
    eventually test -e listening
    put ask $'#!/bin/sh\ntouch "$0.asked"; sleep 600' && chmod +x ask
    put "$A/.gitconfig" "[url \"http://127.0.0.1:$port/v.git\"]
insteadOf = $URL"
    with GIT_ASKPASS="$SANDBOX/ask" SSH_ASKPASS="$SANDBOX/ask" -- start a
    says "without asking for a password"
    absent ask.asked
    worker_ends a
}

test_one_bad_item_is_named_at_the_next_start() { # slow
    automatic_pair
    turn a "$SHOP_A" "$S1" two
    put "$(transcript a "$SHOP_A" "$S2")" '{"type":"user","uuid":"u","message":{"content":"from nowhere"}}'
    fire a Stop
    worker_ends a
    start a
    json "'$S2' in j['systemMessage']" True
    on b pull
    resumes "$FILE_B" one two
    rm "$(transcript a "$SHOP_A" "$S2")"
    worker_ends a
    start a
    json "'systemMessage' in j" False
    worker_ends a
}

test_a_killed_client_counts_as_closed() {
    automatic_pair
    turn a "$SHOP_A" "$S1" two
    on a push
    sleep 600 &
    with CLAUDE_PID=$! CLAUDE_CODE_SESSION_ATTENDED=0 -- reopen_on_b
    exits 3 b pull
    kill -9 $!
    wait $! || true
    on b pull
    resumes "$FILE_B" one two
}

test_init_turns_autosync_on_unless_told_not_to() {
    stand_in_scheduler
    git init -q --bare "$VAULT"
    init a "$URL"
    says "Autosync is on"
    exists "$A/.config/systemd/user/ccsync.timer"
    on a autosync off
    init a
    init b "$URL" --no-autosync
    init c "$URL" --no-hooks
    equal "$(find . -name ccsync.timer)" ""
    touch bin/systemctl.broken
    init d "$URL"
    says "Autosync is off"
    says cron
}

test_with_kept_paths_the_model_is_told_how_they_map() {
    automatic_pair
    on b config history-paths keep
    start b "$SHOP_B"
    says "$SHOP_A is $SHOP_B"
    worker_ends b
}

test_the_log_stays_small() {
    machines a
    offline
    head -c 200000 /dev/zero >"$A/.ccsync/ccsync.log"
    on a hook autosync
    below "$(wc -c <"$A/.ccsync/ccsync.log")" 2000
    exists "$A/.ccsync/ccsync.log.1"
}

test_autosync_installs_a_timer_that_syncs() {
    automatic_pair
    stand_in_scheduler
    local unit=$B/.config/systemd/user/ccsync
    on b autosync on
    has bin/systemctl.calls "--user enable --now ccsync.timer"
    turn a "$SHOP_A" "$S1" two
    on a push
    env -i HOME="$B" PATH="$PATH" sh -c "$(sed -n 's/^ExecStart=//p' "$unit.service")"
    resumes "$FILE_B" one two
    on b config autosync-minutes 10
    has "$unit.timer" "OnCalendar=*:0/10"
    on b autosync off
    has bin/systemctl.calls "--user disable --now ccsync.timer"
    absent "$unit.timer"
    touch bin/systemctl.broken
    exits 1 b autosync on
    says cron
    absent "$unit.timer"
}

test_a_start_that_is_back_online_reports_no_old_failure() {
    automatic_pair
    turn a "$SHOP_A" "$S1" two
    offline
    exits 1 a push
    online
    start a
    json "'systemMessage' in j" False
    worker_ends a
}

test_a_pull_is_no_successful_sync_while_pushes_fail() {
    automatic_pair
    turn a "$SHOP_A" "$S1" two
    put "$VAULT/hooks/pre-receive" $'#!/bin/sh\nexit 1' && chmod +x "$VAULT/hooks/pre-receive"
    exits 1 a push
    touch -t 202006150000 "$A/.ccsync/cache/last-sync"
    on a pull
    on a status --json
    json "j['last_sync'][:4]" 2020
}

test_misshapen_caches_are_as_good_as_none() { # slow
    automatic_pair
    local value file
    for value in '[1]' '"x"'; do
        mkdir -p "$A/.ccsync/open" "$A/.ccsync/requests"
        for file in cache/{outcome,pace,ledger/index,ledger/sessions/$S1}.json {open,synced/sessions}/"$S1.json"; do
            put "$A/.ccsync/$file" "{\"layout\": 1, \"standing\": $value, \"pushed\": $value, \"clients\": $value,
                \"marks\": $value, \"last_pull\": $value, \"settled\": $value}"
        done
        printf '\xff' >"$A/.ccsync/requests/close-0"
        turn a "$SHOP_A" "$S1" more
        on a status
        fire a Stop
        worker_ends a
    done
    on b pull
    resumes "$FILE_B" one more more
}

test_a_start_that_cannot_ask_for_a_sync_says_so() {
    machines a
    put "$A/.ccsync/requests" "in the way"
    start a
    json "'.ccsync/requests' in j['systemMessage']" True
}

test_resume_says_when_the_folder_is_gone() {
    shared_session
    put bin/claude $'#!/bin/sh\npwd' && chmod +x bin/claude
    PATH=$SANDBOX/bin:$PATH
    on b resume "$S1"
    never_says "does not exist"
    rm -rf "$SHOP_B"
    on b resume "$S1"
    says "$SHOP_B does not exist here"
    equal "$(cat "$OUT")" "${SHOP_B%/*}"
}

test_a_start_names_the_newer_conversation_that_continue_missed() {
    automatic_pair
    turn a "$SHOP_A" "$S2" newer
    on a sync
    reopen_on_b
    says "/resume $S2"
    reopen_on_b
    never_says /resume
    worker_ends b
}

test_a_new_session_does_not_ask_a_vault_that_has_just_answered_but_a_resume_does() {
    turn a "$SHOP_A" "$S1" one
    machines a
    on a config start-budget 50
    local folder=("cwd=$SHOP_A" "transcript_path=$(transcript a "$SHOP_A" "$S1")")
    offline
    fire a SessionStart source=startup "session_id=$S3" "${folder[@]}"
    says "The project is shop"
    never_says "Cannot reach"
    fire a SessionStart source=resume "session_id=$S1" "${folder[@]}"
    says "Cannot reach"
    online && worker_ends a
}

test_a_kept_briefing_is_repeated_only_while_it_is_true() {
    turn a "$SHOP_A" "$S1" one
    machines a
    on a config start-budget 50
    local new=(SessionStart source=startup "session_id=$S3" "cwd=$SHOP_A" "transcript_path=$(transcript a "$SHOP_A" "$S3")")
    fire a "${new[@]}"
    worker_ends a && mv "$A/.ccsync/cache/store.git" away
    fire a "${new[@]}"
    says "The project is shop"
    absent "$A/.ccsync/cache/store.git"
    mv away "$A/.ccsync/cache/store.git"

    machines b
    turn b "$B/claude-sessions/shop" "$S2" two
    on b sync && on a sync
    fire a "${new[@]}"
    says "b has a newer conversation"
    worker_ends a
}

test_a_kept_briefing_goes_when_its_folder_becomes_a_checkout() { # slow
    checkout "$SHOP_A" "$ORIGIN" && turn a "$SHOP_A" "$S1" one
    machines a
    on a config start-budget 50
    mkdir "$A/second"
    start a "$A/second" && worker_ends a && start a "$A/second" && worker_ends a
    checkout "$A/second" "$ORIGIN"
    start a "$A/second" && worker_ends a
    says "The project is shop"
}

test_a_kept_briefing_goes_when_the_project_is_ignored_or_a_sync_fails() { # slow
    turn a "$SHOP_A" "$S1" one
    machines a
    on a config start-budget 50
    local new=(SessionStart source=startup "session_id=$S3" "cwd=$SHOP_A" "transcript_path=$(transcript a "$SHOP_A" "$S3")")
    fire a "${new[@]}" && worker_ends a
    on a ignore --project shop
    fire a "${new[@]}" && worker_ends a
    says "This project is ignored"
    offline && exits 1 a sync
    fire a "${new[@]}"
    says "Cannot reach"
    online && worker_ends a
}
