# shellcheck shell=bash disable=SC2034
# What the scenarios share. A machine is a home folder, $SANDBOX/NAME. Run one with `tests/run -k ITS_NAME`.
set -eEuo pipefail
trap 'fail "this failed: $BASH_COMMAND"' ERR

HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PROGRAM=$HERE/../../bin/ccsync
VAULT=${SANDBOX:?}/vault.git URL=file://$SANDBOX/vault.git
A=$SANDBOX/a B=$SANDBOX/b C=$SANDBOX/c
OUT=$SANDBOX/out ERR=$SANDBOX/err
S1=11111111-1111-4111-8111-111111111111
S2=22222222-2222-4222-8222-222222222222
S3=33333333-3333-4333-8333-333333333333
ORIGIN=https://example.invalid/ann/shop.git

# Every `init` gets these.
INIT_FLAGS=(--no-hooks)
# Set for the second run of the stories that test_scenarios.py names in ALSO_ENCRYPTED.
[[ -z ${VAULT_KEY-} ]] || INIT_FLAGS+=(--key "$VAULT_KEY")
# The scheduler is the account's, not the sandbox's. A scenario that has put a stand-in on the PATH empties this.
NO_AUTOSYNC=--no-autosync
# Variables, then a command, to put before ccsync.
WITH=()

fail() {
    local frame=0
    # The file lets a failure count even in a subshell whose status nobody sees.
    echo "FAILED: $*" | tee -a "$SANDBOX/failed" >&2
    while caller $((frame++)) >&2; do :; done
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# With $WARM set, plain commands run in forks of one loaded interpreter. `tests/run --all` starts each afresh.
is_warm() { [[ -n ${WARM-} && -c /dev/stdin && ${#WITH[@]} == 0 ]]; }

warm() { # OUTPUT ERRORS COUNT VARIABLES... PROGRAM WORDS...
    local request=$WARM.$BASHPID status
    printf '%s\0' "$PWD" "$@" >"$request"
    [[ -p $request.status ]] || mkfifo "$request.status"
    echo "$request" >"$WARM"
    read -r status <>"$request.status"
    return "$status"
}

helper() {
    if is_warm && [[ $1 != terminal && $1 != peak ]]; then
        local shown=$WARM.$BASHPID.out status=0
        warm "$shown" "$shown.err" 1 "FIELDS=${FIELDS:-{\}}" helper "$@" || status=$?
        [[ ! -s $shown ]] || cat "$shown"
        [[ ! -s $shown.err ]] || cat "$shown.err" >&2
        return "$status"
    fi
    "$PYTHON" -S "$HERE/helper.py" "$@"
}

git() { command git -c user.name=Ann -c user.email=ann@example.invalid -c init.defaultBranch=main "$@"; }

# Running ccsync

exits() { # STATUS MACHINE WORDS...
    local wanted=$1 home=$SANDBOX/$2 status=0
    echo "[$2] ccsync ${*:3}" >&2
    [[ -d $home ]] || mkdir -p "$home"
    [[ ! -e $SANDBOX/host/gitconfig || -e $home/.gitconfig ]] || cp "$SANDBOX/host/gitconfig" "$home/.gitconfig"
    local variables=(HOME="$home" PATH="$PATH" PYTHONPYCACHEPREFIX="$PYTHONPYCACHEPREFIX" GIT_CONFIG_NOSYSTEM=1)
    if is_warm && [[ $PROGRAM == "$HERE/../../bin/ccsync" ]]; then
        warm "$OUT" "$ERR" ${#variables[@]} "${variables[@]}" "$PROGRAM" "${@:3}" || status=$?
    else
        env -i "${variables[@]}" ${WITH[@]+"${WITH[@]}"} "$PYTHON" -S "$PROGRAM" "${@:3}" >"$OUT" 2>"$ERR" || status=$?
    fi
    cat "$OUT" "$ERR" >&2
    never_says Traceback
    [[ $status == "$wanted" ]] || fail "exit status $status, not $wanted"
}

on() { exits 0 "$@"; }
init_exits() { exits "$1" "$2" init "${INIT_FLAGS[@]}" ${NO_AUTOSYNC:+"$NO_AUTOSYNC"} "${@:3}"; }
init() { init_exits 0 "$1" --id "$1" --yes "${@:2}"; }

as_release() { # COMMIT on|exits|init ...
    local PROGRAM=$SANDBOX/release-$1/bin/ccsync
    if [[ ! -e $PROGRAM ]]; then
        mkdir "$SANDBOX/release-$1"
        git -C "$HERE/../.." archive "$1" | tar -x -C "$SANDBOX/release-$1" || skip "this checkout lacks commit $1"
    fi
    "${@:2}"
}
as_first_release() { NO_AUTOSYNC='' as_release e9c829c "$@"; }

with() { # VARIABLES... COMMAND... -- on|exits|init ...
    local WITH=()
    while [[ $1 != -- ]]; do WITH+=("$1") && shift; done
    "${@:2}"
}

# Root gives up its right to ignore file modes, and is then like any user.
as_a_user() { if ((EUID)); then "$@"; else with setpriv --bounding-set=-dac_override,-dac_read_search -- "$@"; fi; }

machines() {
    local name
    [[ -d $VAULT ]] || git init -q --bare ${VAULT_HASH:+"--object-format=$VAULT_HASH"} "$VAULT"
    [[ -z ${VAULT_SERVER-} ]] || git -C "$VAULT" config uploadpack.allowFilter true
    for name; do init "$name" "$URL"; done
}

# Machines a and b have the session $S1, in checkouts of one repository: $SHOP_A and $SHOP_B.
SHOP_A=$A/shop SHOP_B="$SANDBOX/vol/My Apps/Shop"
shared_session() {
    checkout "$SHOP_A" "$ORIGIN"
    checkout "$SHOP_B" "$ORIGIN"
    started_in b "$SHOP_B"
    turn a "$SHOP_A" "$S1" one
    machines a b
    FILE_A=$(transcript a "$SHOP_A" "$S1") FILE_B=$(transcript b "$SHOP_B" "$S1")
}

# Claude Code's side

slug() { echo "${1//[^A-Za-z0-9]/-}"; }
holder() { # MACHINE DIRECTORY
    if [[ $2 == *[^\ -~]* ]]; then helper slug "$2"; else slug "$2"; fi | sed "s|^|$SANDBOX/$1/.claude/projects/|"
}
transcript() { echo "$(holder "$1" "$2")/$3.jsonl"; }

turn() { # MACHINE DIRECTORY SESSION PROMPT...
    mkdir -p "$2"
    helper turn "$(transcript "$1" "$2" "$3")" "$2" "${@:4}"
}

uses() { # MACHINE DIRECTORY SESSION TOOL INPUT [OUTPUT]
    mkdir -p "$2"
    helper tool "$(transcript "$1" "$2" "$3")" "$2" "${@:4}"
}

started_in() { put "$SANDBOX/$1/.claude.json" "{\"projects\": {\"${2//\\/\\\\}\": {}}}"; }
put() { mkdir -p "${1%/*}" && printf '%s\n' "$2" >"$1"; }

checkout() { # DIRECTORY [REMOTE]
    git init -q --template= "$1"
    [[ -z ${2-} ]] || git -C "$1" remote add origin "$2"
}

# The vault's side

tip() { git -C "$VAULT" rev-parse HEAD; }

edit_vault() { # COMMAND..., run in a clone
    rm -rf "$SANDBOX/edit"
    git clone -q "$VAULT" "$SANDBOX/edit"
    (cd "$SANDBOX/edit" && "$@")
    git -C "$SANDBOX/edit" add -A
    git -C "$SANDBOX/edit" commit -qm edit
    git -C "$SANDBOX/edit" push -q origin HEAD
}

serve() { # ssh|https: from now on the vault is reached through a real server
    [[ $1 != ssh || -x /usr/sbin/sshd ]] || skip "sshd is not installed, so ssh is NOT tested"
    "$PYTHON" "$HERE/../helpers/git_hosts.py" "$1" "$SANDBOX" &
    until [[ -s $SANDBOX/host/url ]]; do kill -0 $! && sleep 0.05; done
    URL=$(cat "$SANDBOX/host/url")vault.git
}
fault() { echo "${1-}" >"$SANDBOX/host/fault"; }
offline() { mv "$VAULT" "$VAULT.away"; }
online() { mv "$VAULT.away" "$VAULT"; }

# Checks

equal() { [[ $1 == "$2" ]] || fail "got '$1', wanted '$2'"; }
below() { (($1 < $2)) || fail "$1 is not below $2"; }
exists() { [[ -e $1 ]] || fail "$1 is missing"; }
absent() { [[ ! -e $1 ]] || fail "$1 exists"; }
says() { grep -qF -- "$1" "$OUT" "$ERR" || fail "the output lacks '$1'"; }
never_says() { if grep -qF -- "$1" "$OUT" "$ERR"; then fail "the output has '$1'"; fi; }
has() { grep -qaF -- "$2" "$1" || fail "$1 lacks '$2'"; }
lacks() { exists "$1" && if grep -qaF -- "$2" "$1"; then fail "$1 has '$2'"; fi; }
json() { equal "$(helper json "$OUT" "$1")" "$2"; } # EXPRESSION over the last output `j`, and its value
column() { json "' '.join(str(row['$1']) for row in j)" "$2"; }
resumes() { equal "$(helper said "$1")" "$(printf '%s\n' "${@:2}")"; } # FILE PROMPTS...
copies() { find "$SANDBOX/$1" -path '*/projects/*' -name "$2.jsonl" | wc -l | tr -d ' '; }

at_rest() { # MACHINE...: a sync makes no commit and writes no file
    local name before
    for name; do
        before=$(tip && helper fingerprint "$SANDBOX/$name/.claude")
        on "$name" sync
        says "Nothing changed"
        equal "$(tip && helper fingerprint "$SANDBOX/$name/.claude")" "$before"
    done
}

# Set for the further runs of the stories that test_scenarios.py names in EVERY_WAY.
[[ -z ${VAULT_SERVER-} ]] || serve "$VAULT_SERVER"
