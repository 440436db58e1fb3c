# shellcheck shell=bash source-path=SCRIPTDIR
# slow
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

conversations() { # MACHINE: each session's prompts on one line
    local file
    find "$SANDBOX/$1/.claude/projects" -name '*.jsonl' | while read -r file; do helper said "$file" | xargs; done | sort
}

# B has diverged and has a new session, then gets a real SIGKILL at its first git call, its second, and so on.
killed_at_each_git_call() { # before|after
    shared_session
    turn a "$SHOP_A" "$S1" a
    on a push
    turn b "$SHOP_B" "$S1" b
    turn b "$SHOP_B" "$S2" new
    mkdir saved && cp -a "$A" "$B" "$VAULT" saved
    put killer/git "#!/bin/bash
echo >>'$SANDBOX/calls'
((\$(wc -l <'$SANDBOX/calls') == FATAL_CALL)) || exec '$(type -P git)' \"\$@\"
[[ $1 == before || \" \$* \" == *' cat-file '* ]] || '$(type -P git)' \"\$@\"
kill -9 \$PPID" && chmod +x killer/git
    local call status
    for ((call = 1; ; call++)); do
        rm -rf "$A" "$B" "$VAULT" calls && cp -a saved/* .
        status=0
        env -i HOME="$B" PATH="$SANDBOX/killer:$PATH" PYTHONPYCACHEPREFIX="$PYTHONPYCACHEPREFIX" FATAL_CALL=$call \
            "$PYTHON" -S "$PROGRAM" sync || status=$?
        ((status == 137)) || break
        on b sync
        on a sync
        equal "$(conversations a)/$(conversations b)" $'new\none a\none b/new\none a\none b'
        at_rest b
    done
    equal $status 0
    below 4 $call
}

test_a_kill_before_each_git_call() { killed_at_each_git_call before; }
test_a_kill_after_each_git_call() { killed_at_each_git_call after; }

test_a_kill_while_a_large_transcript_is_written() {
    shared_session
    helper chain "$FILE_A" "$SHOP_A" 300 100000 big
    on a push
    cp "$FILE_B" before
    env -i HOME="$B" PATH="$PATH" "$PYTHON" -S "$PROGRAM" pull &
    until compgen -G "${FILE_B%/*}/.ccsync-*.tmp" >/dev/null; do kill -0 $! || skip "the pull was too quick to catch"; done
    kill -9 $!
    wait $! || true
    cmp -s before "$FILE_B" || equal "$(helper uuids "$FILE_B")" "$(helper uuids "$FILE_A")"
    on b pull
    equal "$(helper uuids "$FILE_B")" "$(helper uuids "$FILE_A")"
    equal "$(ls -A "${FILE_B%/*}")" "$S1.jsonl"
}

test_locks_that_a_killed_git_left_are_no_obstacle() {
    shared_session
    touch "$A/.ccsync/cache/store.git/"{refs/vault/tip.lock,refs/vault/draft.lock,shallow.lock}
    turn a "$SHOP_A" "$S1" two
    on a sync
    on b sync
    resumes "$FILE_B" one two
}

test_eight_processes_on_four_machines_push_at_once() {
    machines a b c d
    local name number pids=() pid
    for name in a b c d; do
        for number in 1 2; do turn $name "$SANDBOX/$name/app$number" "$name$number${S1:2}" "$name$number"; done
    done
    for name in a b c d; do
        for number in 1 2; do
            OUT=$SANDBOX/out$name$number ERR=$SANDBOX/err$name$number on $name push --session "$name$number${S1:2}" &
            pids+=($!)
        done
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    for name in a b c d; do
        on $name pull
        equal "$(conversations $name | xargs)" "a1 a2 b1 b2 c1 c2 d1 d2"
    done
}

test_a_vault_restored_from_a_backup_is_filled_up_again() {
    shared_session
    cp -a "$VAULT" backup
    turn a "$SHOP_A" "$S1" two
    on a sync
    rm -rf "$VAULT" && mv backup "$VAULT"
    on a push
    says "rolled back"
    on b pull
    resumes "$FILE_B" one two
    rm -rf "$VAULT" && git init -q --bare "$VAULT"
    on b sync
    on a sync
    machines c
    equal "$(conversations c)" "one two"
}

test_two_machines_with_one_id_come_to_rest() {
    shared_session
    init c "$URL" --id a
    turn c "$C/app" "$S2" cloned
    on c sync
    on a sync
    says "Another machine also goes by this id"
    equal "$(conversations a)" $'cloned\none'
    at_rest a c a c
}

test_a_transcript_with_no_readable_record_is_named() {
    machines a
    put "$(transcript a "$SHOP_A" "$S1")" '[1, 2]'
    on a sync
    says "no readable record"
}
