# shellcheck shell=bash source-path=SCRIPTDIR
# Git with the user's credentials and none of their habits.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

round_trip() {
    turn a "$A/shop" "$S1" one
    init a "$URL"
    init b "$URL"
    turn b "$B/claude-sessions/shop" "$S1" two
    on b push
    on a pull
    resumes "$(transcript a "$A/shop" "$S1")" one two
    at_rest a b
}

hostile_config() { # HOOK...
    local hook
    for hook; do
        put "$SANDBOX/hooks/$hook" $'#!/bin/sh\nexit 1'
        chmod +x "$SANDBOX/hooks/$hook"
    done
    put "$SANDBOX/attributes" "* text eol=crlf filter=fail"
    put "$A/.gitconfig" "[core]
autocrlf = true
hooksPath = $SANDBOX/hooks
attributesFile = $SANDBOX/attributes
[filter \"fail\"]
clean = false
required = true
[user]
useConfigOnly = true
[commit]
gpgsign = true
[gpg]
program = false
[push]
gpgsign = true
default = nothing
followTags = true
pushOption = ci.skip
[fetch]
prune = true
pruneTags = true
[transfer]
fsckObjects = true
[init]
defaultBranch = odd
defaultObjectFormat = sha256
defaultRefFormat = reftable
[clone]
defaultRemoteName = upstream
[safe]
bareRepository = explicit
[color]
ui = always"
    mkdir -p "$B" && cp "$A/.gitconfig" "$B"
}

test_hostile_configuration() {
    git init -q --bare -b trunk "$VAULT"
    git -C "$VAULT" config core.hooksPath hooks
    hostile_config pre-commit pre-push reference-transaction
    round_trip
}

test_the_users_hooks_do_not_run_in_the_local_vault() {
    hostile_config pre-push reference-transaction pre-receive
    turn a "$A/shop" "$S1" one
    init a
    on a sessions --json
    column state synced
}

test_stray_variables() {
    git init -q --bare "$VAULT"
    checkout other
    local before && before=$(helper fingerprint other)
    with GIT_DIR="$SANDBOX/other/.git" GIT_WORK_TREE="$SANDBOX/other" GIT_INDEX_FILE="$SANDBOX/other/index" \
        GIT_OBJECT_DIRECTORY="$SANDBOX/other/.git/objects" GIT_NAMESPACE=odd GIT_DEFAULT_HASH=sha256 GIT_TRACE=1 \
        GIT_CONFIG_PARAMETERS=nonsense GIT_COMMITTER_DATE=nonsense -- round_trip
    equal "$(helper fingerprint other)" "$before"
}

test_ssh_settings_are_used() { # slow
    git init -q --bare "$VAULT"
    cat >fake-ssh <<'SSH'
#!/bin/sh
for command; do :; done
exec sh -c "$command"
SSH
    chmod +x fake-ssh
    URL=ann@localhost:$VAULT with GIT_SSH_COMMAND="$SANDBOX/fake-ssh" -- round_trip
    put "$C/.gitconfig" "[core]
sshCommand = $SANDBOX/fake-ssh
[url \"ann@localhost:$SANDBOX/\"]
insteadOf = mine:"
    init c mine:vault.git
    resumes "$(transcript c "$C/claude-sessions/shop" "$S1")" one two
}

test_over_a_git_daemon() {
    git init -q --bare -b trunk "$VAULT"
    local port _ && port=$(helper free_port)
    git daemon --listen=127.0.0.1 --port="$port" --base-path="$SANDBOX" --export-all --enable=receive-pack "$VAULT" &
    URL=git://127.0.0.1:$port/vault.git
    for _ in {1..100}; do if git ls-remote "$URL" 2>/dev/null; then break; else sleep 0.1; fi; done
    round_trip
}
