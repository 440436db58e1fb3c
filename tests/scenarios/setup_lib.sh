# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2034
# For the scenarios about files, settings and servers. Source lib.sh or hooks_lib.sh first.

CA=$A/.claude CB=$B/.claude CC=$C/.claude
SA=$CA/settings.json SB=$CB/settings.json SC=$CC/settings.json

edit() { helper edit "$@"; }                      # FILE STATEMENTS over its JSON `j`
holds() { equal "$(helper json "$1" "$2")" "$3"; } # FILE EXPRESSION VALUE
reads() { equal "$(cat "$1")" "$2"; }
carry() { on "$1" sync && on "$2" sync; }
new_secret() { "$PYTHON" -S -c 'import os; print("k" + os.urandom(16).hex())'; }

in_no_object() { # TEXT...: neither in the vault nor in a machine's cache, reachable or not
    local repository text
    for repository in "$VAULT" "$SANDBOX"/?/.ccsync/cache/*.git; do
        git -C "$repository" cat-file --batch-all-objects --batch >"$SANDBOX/objects"
        [[ $repository == */chat.git ]] || has "$SANDBOX/objects" ccsync.json
        for text; do lacks "$SANDBOX/objects" "$text"; done
    done
}

programs() { # NAME...: they are installed on every machine
    local name
    for name; do put "$SANDBOX/programs/$name" '#!/bin/sh' && chmod +x "$SANDBOX/programs/$name"; done
    PATH=$SANDBOX/programs:$PATH
}
