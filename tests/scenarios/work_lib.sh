# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2034
# Machines a and b, each with a clone of one repository, and the session $S1 in a's.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"
source "$HERE/setup_lib.sh"

PROJECT=$SANDBOX/shop.git WA=$A/code/shop WB="$B/My Apps/shop"
ga() { git -C "$WA" "$@"; }
gb() { git -C "$WB" "$@"; }
commit() { git -C "$1" add -A && git -C "$1" commit -qm "$2"; } # CHECKOUT MESSAGE

project_on_a() {
    git init -q --bare "$PROJECT"
    git clone -q "$PROJECT" "$WA" 2>/dev/null
    local name
    for name in one two three gone old run.sh src/deep.py; do put "$WA/$name" $'top\n\n\n'"$name"$'\n\n\nbottom'; done
    put "$WA/.gitignore" $'.env\nbuild/'
    commit "$WA" first
    ga push -qu origin main
    put "$SANDBOX/bin/claude" $'#!/bin/sh\necho "claude in $PWD"' && chmod +x "$SANDBOX/bin/claude"
    PATH=$SANDBOX/bin:$PATH
    turn a "$WA" "$S1" one
}

two_checkouts() {
    project_on_a
    git clone -q "$PROJECT" "$WB"
    started_in b "$WB"
    machines a b
}

# A turn there, and a sync.
leave_a() { turn a "$WA" "$S1" more && on a sync; }
leave_b() { turn b "$WB" "$S1" more && on b sync; }
resume_on() { on "$1" resume "$S1" "${@:2}"; }

state_of() { # CHECKOUT: all that git knows of it
    git -C "$1" --no-optional-locks status --porcelain=v2 --branch -uall | grep -v 'branch\.\(upstream\|ab\)'
    (cd "$1" && git ls-files -coz --exclude-standard | sort -zu | while IFS= read -rd '' name; do
        if [[ -L $name ]]; then echo "$name -> $(readlink "$name")"; elif [[ -f $name ]]; then
            echo "$name $(git hash-object "./$name") $([[ -x $name ]] && echo runs)"
        fi
    done)
}
alike() { diff <(state_of "$WA") <(state_of "${1:-$WB}") >&2 || fail "the checkouts differ"; }
untouched() { # CHECKOUT COMMAND...
    local before && before=$(state_of "$1")
    "${@:2}"
    equal "$(state_of "$1")" "$before"
}

busy_day() { # On a: a new branch, two commits and each kind of change.
    ga switch -qc feature
    put "$WA/one" committed && commit "$WA" second
    put "$WA/package-lock.json" '{}' && commit "$WA" third
    put "$WA/two" staged && ga add two && put "$WA/two" "edited after staging"
    ga mv old new
    rm "$WA/gone"
    chmod +x "$WA/run.sh"
    ln -s src/deep.py "$WA/link"
    put "$WA/docs/naïve *notes*.md" untracked
    printf '\0\1\2' >"$WA/picture.bin" && ga add picture.bin
}
