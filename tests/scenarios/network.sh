# shellcheck shell=bash source-path=SCRIPTDIR
# slow
# Each fault of a real server is named with its fix, and loses nothing.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"

unsent_over() { # ssh|https
    serve "$1"
    automatic_pair
    turn a "$SHOP_A" "$S1" two
}
is_named() { # WORDS...
    local words
    exits 1 a sync
    for words; do says "$words"; done
    never_says "Cannot reach"
    never_says s3same
}
nothing_is_lost() {
    fault
    rm -f "$VAULT/hooks/pre-receive"
    on a sync
    on b sync
    resumes "$FILE_B" one two
}
host_refuses() { # WHAT IT SAYS
    put "$VAULT/hooks/pre-receive" "#!/bin/sh
cat >&2 <<'SAID'
$1
SAID
exit 1"
    chmod +x "$VAULT/hooks/pre-receive"
}

test_an_unknown_or_changed_host_key() {
    unsent_over ssh
    cp host/known_hosts known
    : >host/known_hosts
    is_named "does not know the server's ssh key" "in a terminal"
    echo "$(cut -d' ' -f1 known) $(cat host/key.pub)" >host/known_hosts
    is_named "ssh key has changed" "ssh-keygen -R"
    cp known host/known_hosts
    nothing_is_lost
}

lock_the_key() {
    cp host/key plain-key
    ssh-keygen -q -p -N "a long phrase" -f host/key >/dev/null
}

test_a_key_with_a_passphrase_and_no_agent() {
    unsent_over ssh
    lock_the_key
    is_named passphrase ssh-add
    cp plain-key host/key
    nothing_is_lost
}

test_autosync_finds_the_agent_or_says_that_it_cannot() {
    unsent_over ssh
    stand_in_scheduler
    lock_the_key
    on a autosync on
    says "finds no ssh agent"
    ssh-agent -D -a "$SANDBOX/agent" >/dev/null &
    eventually test -S agent
    SSH_AUTH_SOCK=$SANDBOX/agent ssh-add -q plain-key
    with SSH_AUTH_SOCK="$SANDBOX/agent" -- on a autosync on
    never_says agent
    on a hook autosync
    on b hook autosync
    resumes "$FILE_B" one
    mkdir -p run/gcr && ln agent run/gcr/ssh
    with XDG_RUNTIME_DIR="$SANDBOX/run" -- on b hook autosync
    resumes "$FILE_B" one two
}

test_an_expired_token() {
    unsent_over https
    fault expired
    is_named expired "Make a new one"
    nothing_is_lost
}

read_only_over() {
    unsent_over "$1"
    fault read-only
    is_named "not write" "right to write"
    on a pull
    nothing_is_lost
}
test_read_only_access_over_https() { read_only_over https; }
test_read_only_access_over_ssh() { read_only_over ssh; }

test_a_protected_branch() {
    unsent_over ssh
    host_refuses "error: GH006: Protected branch update failed for refs/heads/main."
    is_named "branch is protected" "allow direct pushes"
    host_refuses "GitLab: You are not allowed to push code to protected branches on this project."
    is_named "branch is protected"
    nothing_is_lost
}

test_a_host_that_finds_a_secret() {
    unsent_over https
    host_refuses "error: GH013: Repository rule violations found for refs/heads/main.

- GITHUB PUSH PROTECTION
  ---------
    - Push cannot contain secrets
      locations:
        - commit: 0123
          path: sessions/11/$S1/transcript/000000/000000005-000000008.jsonl:2"
    is_named "takes for a secret" "ccsync mask add" "session $S1"
    nothing_is_lost
}

test_a_push_that_is_too_large() {
    unsent_over https
    fault 413
    is_named "larger than the host allows"
    fault
    git -C "$VAULT" config receive.maxInputSize 100
    is_named "larger than the host allows" "push --session"
    git -C "$VAULT" config --unset receive.maxInputSize
    nothing_is_lost
}

test_too_many_requests() {
    unsent_over https
    fault 429
    is_named "fewer requests" push-interval
    nothing_is_lost
}

test_a_login_page_instead_of_git() {
    unsent_over https
    fault login-page
    is_named "web page answered" "Sign in"
    init_exits 1 c "$URL" --yes
    says "web page answered"
    nothing_is_lost
}

test_a_connection_that_hangs() {
    unsent_over https
    fault hang
    is_named "connection hangs"
    nothing_is_lost
}

test_a_connection_that_drops_in_mid_pack() {
    unsent_over https
    fault drop
    is_named "broke off"
    fault
    on a push
    fault drop
    exits 1 b pull
    says "broke off"
    resumes "$FILE_B" one
    nothing_is_lost
}

test_a_full_disk_on_the_host() {
    unshare -rm mount -t tmpfs none "$SANDBOX" || skip "no small disk can be made here"
    unsent_over https
    fault full
    is_named "host has no room"
    nothing_is_lost
}

test_a_full_disk_here() {
    unshare -rm mount -t tmpfs none "$SANDBOX" || skip "no small disk can be made here"
    unsent_over https
    on a push
    # shellcheck disable=SC2016
    with unshare -rm sh -c 'cp -a "$0" kept && mount -t tmpfs -o size=16m full "$0" && cp -a kept/. "$0" &&
        { cat /dev/zero >"$0/filler" 2>/dev/null; exec "$@"; }' "$B/.ccsync" -- exits 1 b pull
    says "no room on the disk"
    nothing_is_lost
}

public_over() {
    serve "$1"
    git init -q --bare "$VAULT"
    turn a "$SHOP_A" "$S1" one
    fault public
    init_exits 1 a "$URL" --yes
    says "Anyone can read https://127.0.0.1"
    says --allow-public
    absent "$A/.ccsync/config.json"
    equal "$(git -C "$VAULT" for-each-ref)" ""
    init a "$URL" --allow-public
    on a doctor
    says "Anyone can read"
    fault
    on a doctor
    never_says "Anyone can read"
}
test_a_public_repository_is_refused() { public_over https; }
test_a_public_repository_is_refused_under_its_ssh_address_too() { public_over ssh; }

test_stored_credentials_do_not_make_a_repository_look_public() {
    serve https
    git init -q --bare "$VAULT"
    put "$A/.netrc" "machine 127.0.0.1 login ann password s3same"
    init a "$URL"
    init b "${URL/:\/\//://ann:s3same@}"
}

test_an_encrypted_vault_may_be_public() {
    command -v age >/dev/null || skip "age is not installed, so encryption is NOT tested"
    serve https
    git init -q --bare "$VAULT"
    fault public
    init a "$URL" --encrypt
}

test_a_vault_moves_between_hashes() {
    shared_session
    local hash
    for hash in sha256 sha1; do
        git init -q --bare --object-format=$hash $hash.git
        turn a "$SHOP_A" "$S1" $hash
        init a "$SANDBOX/$hash.git"
        init b "$SANDBOX/$hash.git"
        git -C $hash.git fsck --no-dangling
    done
    resumes "$FILE_B" one sha256 sha1
    git clone -q --depth 1 "file://$SANDBOX/sha256.git" clone
    PROGRAM=clone/bin/ccsync init c
    resumes "$(transcript c "$SHOP_B" "$S1")" one sha256
}

has_failed() { [[ -e $A/.ccsync/ccsync.log ]] && (($(grep -c "sync failed" "$A/.ccsync/ccsync.log") >= $1)); } # TIMES

test_a_long_outage_needs_no_further_hook() {
    unsent_over https
    fault login-page
    fire a Stop
    eventually has_failed 5
    below "$(find "$A/.ccsync/requests" -type f | wc -l)" 3
    fault
    worker_ends a
    on b pull
    resumes "$FILE_B" one two
}

test_nothing_runs_offline_when_nothing_is_unsent() {
    automatic_pair
    on a sync
    offline
    fire a Stop
    worker_ends a
    equal "$(grep -c "sync failed" "$A/.ccsync/ccsync.log")" 1
}

helper_is() { # SCRIPT: the only credential helper. Each call stands for a browser that opens.
    put ./login "#!/bin/sh
test \"\$1\" = get || exit 0
test ! -e '$SANDBOX/logged-in' || exec printf 'username=ann\npassword=s3same\n'
echo >>'$SANDBOX/browsers'
$1" && chmod +x login
    git config --file "$A/.gitconfig" credential.helper "$SANDBOX/login"
}

a_login_waits_for_its_person() {
    unsent_over https
    helper_is "$1"
    fire a Stop
    eventually has_failed 3
    equal "$(wc -l <browsers)" 1
    touch logged-in
    start a
    worker_ends a
    vault_has two
}
test_a_helper_that_waits_for_a_browser_is_asked_once() { a_login_waits_for_its_person "sleep 100"; }
test_a_helper_that_gives_up_is_asked_once() { a_login_waits_for_its_person "exit 1"; }

test_a_timer_that_meets_the_login_only_later_stops_no_session() { # slow
    serve https
    automatic_pair
    # shellcheck disable=SC2016
    git config --file "$A/.gitconfig" credential.helper '!f() { test -z "$TOKEN" || printf "username=ann\npassword=$TOKEN\n"; }; f'
    turn a "$SHOP_A" "$S1" SECOND
    fault 429
    env -i HOME="$A" PATH="$PATH" "$A/.ccsync/bin/ccsync" hook autosync &
    local timer=$!
    eventually grep -qs "sync failed" "$A/.ccsync/ccsync.log"
    with TOKEN=s3same -- fire a Stop "session_id=$S1"
    fault
    eventually vault_has SECOND
    wait $timer && worker_ends a
}

# Its process id goes into $timer.
start_a_timer_that_cannot_reach_the_vault() {
    put ./elsewhere.gitconfig "[url \"file://$SANDBOX/nowhere\"]"$'\n'"insteadOf = $URL"
    env -i HOME="$A" PATH="$PATH" GIT_CONFIG_GLOBAL="$SANDBOX/elsewhere.gitconfig" "$A/.ccsync/bin/ccsync" hook autosync &
    timer=$!
    eventually grep -qs "sync failed" "$A/.ccsync/ccsync.log"
}

test_a_timer_that_cannot_reach_the_vault_gives_way_to_a_session_that_can() { # slow
    automatic_pair
    turn a "$SHOP_A" "$S1" SECOND
    local timer && start_a_timer_that_cannot_reach_the_vault
    fire a Stop "session_id=$S1"
    eventually vault_has SECOND
    wait "$timer" && worker_ends a
}

test_a_timer_that_cannot_reach_the_vault_leaves_a_resume_its_pull() { # slow
    automatic_pair
    turn a "$SHOP_A" "$S2" unsent
    turn b "$SHOP_B" "$S1" NEWER && on b sync
    local timer && start_a_timer_that_cannot_reach_the_vault
    eventually test -e "$A/.ccsync/cache/pausing"
    fire a SessionStart source=resume "session_id=$S1" "transcript_path=$FILE_A" "cwd=$SHOP_A"
    never_says "Cannot reach"
    eventually grep -q NEWER "$FILE_A"
    wait "$timer" && worker_ends a
}

test_a_timer_without_the_shells_token_stops_no_session() {
    serve https
    automatic_pair
    # shellcheck disable=SC2016
    git config --file "$A/.gitconfig" credential.helper '!f() { test -z "$TOKEN" || printf "username=ann\npassword=$TOKEN\n"; }; f'
    turn a "$SHOP_A" "$S1" SECOND
    on a hook autosync
    has "$A/.ccsync/ccsync.log" "wants a password"
    with TOKEN=s3same -- fire a Stop "session_id=$S1"
    eventually vault_has SECOND
    worker_ends a
    local usual=$PATH
    close_gate
    env -i HOME="$A" PATH="$PATH" "$A/.ccsync/bin/ccsync" hook autosync &
    PATH=$usual
    eventually test -e "$SANDBOX/at-gate"
    turn a "$SHOP_A" "$S1" MEANWHILE
    with TOKEN=s3same -- fire a Stop "session_id=$S1"
    open_gate
    eventually vault_has MEANWHILE
    worker_ends a
}

test_a_host_that_is_out_of_storage() {
    unsent_over https
    host_refuses "GitLab: Your push has been rejected, because this repository has exceeded the allocated storage."
    is_named "no room left"
    nothing_is_lost
    host_refuses "GitLab: Your push has been rejected, because this repository has exceeded the allocated storage."
    exits 1 a purge --yes
    says "no room left"
}

test_a_purge_larger_than_one_push_goes_in_parts() {
    shared_session
    local number
    for number in 1 2 3 4 5 6; do
        put "${FILE_A%.jsonl}/tool-results/$number.txt" "$(head -c 1000000 /dev/urandom | od -An -tu2)"
    done
    on a sync
    local before && before=$(tip)
    git -C "$VAULT" config receive.maxInputSize 100000
    exits 1 a purge --yes
    says "larger than the host allows"
    equal "$(tip)" "$before"
    git -C "$VAULT" config receive.maxInputSize 5000000
    on a purge --yes
    equal "$(git -C "$VAULT" for-each-ref --format='%(refname:short)') $(git -C "$VAULT" log --format=%s | sort -u)" "main Purge"
    on b sync
    diff -r "${FILE_A%.jsonl}" "${FILE_B%.jsonl}"
}

test_a_refusal_by_the_users_own_hook_is_named() {
    shared_session
    turn a "$SHOP_A" "$S1" two
    local refusal
    for refusal in "error: failed to push some refs to 'vault'" "fatal: ref updates aborted by hook"; do
        put guarded/git "#!/bin/bash
[[ \" \$* \" != *' push '* ]] || { echo \"$refusal\" >&2 && exit 1; }
exec '$(type -P git)' \"\$@\"" && chmod +x guarded/git
        PATH=$SANDBOX/guarded:$PATH is_named "your own git hooks"
    done
}
