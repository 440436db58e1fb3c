# shellcheck shell=bash source-path=SCRIPTDIR
# An encrypted vault: what its host holds, and that nothing falls back to plain text.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

KEY=$A/.ccsync/key.txt
FILE_A=$(transcript a "$A/zanzibar" "$S1") FILE_B=$(transcript b "$B/claude-sessions/zanzibar" "$S1")

say() { turn a "$A/zanzibar" "$S1" "$@"; }

encrypted_pair() {
    git init -q --bare "$VAULT"
    say quetzalcoatl
    put "$A/.claude/skills/marmalade/SKILL.md" "rhinoceros"
    init a "$URL" --encrypt --id ann-laptop
    says "$KEY"
    says "Back it up"
    init b "$URL" --key "$KEY" --id ann-desktop
}

# Judges every object of the remote, reachable or not.
host_learns_nothing() {
    local oid kind word program && program=$(git -C "$VAULT" rev-parse HEAD:bin/ccsync)
    : >seen
    while read -r oid kind _; do
        [[ $oid != "$program" ]] || continue
        git -C "$VAULT" cat-file -p "$oid" >object
        cat object >>seen
        case $kind in
        blob) [[ $(head -c 21 object) == age-encryption.org/v1 ]] || grep -qxE '\* -text|\{ "format": 1, "encrypted": "age" \} ' \
            < <(tr -s ' \n' ' ' <object | sed 's/^\* -text $/* -text/') ;;
        tree) equal "$(cut -f2 object | sed -E '/^([0-9]{6}|packs|bin|ccsync|ccsync.json|.gitattributes)$/d')" "" ;;
        *) equal "$(sed -E '/^(tree |parent |(author|committer) ccsync <ccsync@localhost> |Sync$|$)/d' object)" "" ;;
        esac
    done < <(git -C "$VAULT" cat-file --batch-all-objects --batch-check)
    has seen age-encryption.org/v1
    for word in quetzalcoatl zanzibar marmalade rhinoceros ann-laptop ann-desktop "$S1" "$SANDBOX" AGE-SECRET \
        "$(age-keygen -y "$KEY")"; do lacks seen "$word"; done
}

test_the_host_learns_nothing() {
    encrypted_pair
    equal "$(find "$KEY" -perm 600)" "$KEY"
    turn b "$B/claude-sessions/zanzibar" "$S1" two
    on b sync
    init_exits 0 a
    resumes "$FILE_A" quetzalcoatl two
    has "$B/.claude/skills/marmalade/SKILL.md" rhinoceros
    at_rest a b
    host_learns_nothing
}

test_the_manual_is_enough_to_read_it() {
    encrypted_pair
    git clone -q "$URL" vault
    cp "$KEY" key.txt
    # shellcheck disable=SC2016
    sed -n '/^git init --bare plain/,/^```/p' "$HERE/../../docs/vault-format.md" | sed '$d' >reader.sh
    bash -e reader.sh
    git -C plain.git grep -q quetzalcoatl vault
}

test_age_runs_once_for_a_turn_and_never_when_idle() { # slow
    encrypted_pair
    on a sync
    local name
    for name in age git; do
        put spy/$name "#!/bin/sh
echo $name \"\$@\" >>'$SANDBOX/calls'
exec '$(type -P $name)' \"\$@\"" && chmod +x spy/$name
    done
    say two
    with PATH="$SANDBOX/spy:$PATH" -- on a push
    equal "$(grep -c '^age ' calls)/$(grep -cE ' (push|fetch|ls-remote) ' calls)" 1/1
    with PATH="$SANDBOX/spy:$PATH" -- on b pull
    with PATH="$SANDBOX/spy:$PATH" -- at_rest a b
    equal "$(grep -c '^age ' calls)" 2
}

test_key_files_as_people_save_them() { # slow
    encrypted_pair
    printf '\xef\xbb\xbf# my key\r\n\r\n  %s \r\n' "$(cat "$KEY")" >notepad
    iconv -f UTF-8 -t UTF-16 "$KEY" >powershell
    init c "$URL" --key notepad
    init d "$URL" --key powershell
    equal "$(copies c "$S1")$(copies d "$S1")" 11
}

test_joining_takes_the_right_key() {
    encrypted_pair
    local before && before=$(tip)
    age-keygen -o other
    age-keygen -y "$KEY" >public
    head -c 60 "$KEY" >short
    refused() { init_exits 1 c "$URL" --yes "${@:2}" && says "$1"; }
    refused "--key FILE"
    refused "does not open" --encrypt
    refused "does not open" --key other
    refused "Cannot read the key file" --key nowhere
    refused "exactly one key" --key public
    refused "cut short" --key short
    absent "$C/.ccsync/key.txt"
    absent "$C/.ccsync/config.json"
    init_exits 1 b --key other
    on b sync
    equal "$(tip)" "$before"
}

test_a_lost_or_swapped_key_or_no_age_sends_nothing() {
    encrypted_pair
    on a sync
    local before && before=$(tip)
    say two
    mkdir bare && ln -s "$(type -P git)" bare/git
    with PATH="$SANDBOX/bare" -- exits 1 a push
    says "Install age"
    mv "$KEY" saved
    exits 1 a push
    says "Cannot read the key file"
    init_exits 1 a --encrypt
    age-keygen -o "$KEY"
    exits 1 a push
    says "does not open"
    equal "$(tip)" "$before"
    init_exits 0 a --key saved
    on b pull
    resumes "$FILE_B" quetzalcoatl two
}

test_a_plain_vault_is_never_written_to() {
    encrypted_pair
    rm -rf "$VAULT"
    machines c
    local before && before=$(tip)
    say two
    exits 1 a push
    says "is not encrypted"
    init_exits 1 a "$URL" --yes
    init_exits 1 c --encrypt
    says "is not encrypted"
    init_exits 1 d "$URL" --yes --key "$KEY"
    says "is not encrypted"
    at_rest c
    equal "$(tip)" "$before"
}

test_moving_gains_encryption_and_then_keeps_it() { # slow
    say quetzalcoatl
    init a
    rm "$FILE_A"
    git init -q --bare first.git
    init a first.git --encrypt
    git init -q --bare "$VAULT"
    init a "$URL"
    init b "$URL" --key "$KEY"
    resumes "$FILE_B" quetzalcoatl
    VAULT=$SANDBOX/first.git host_learns_nothing
    host_learns_nothing
}

test_wiped_caches_and_an_emptied_remote() { # slow
    encrypted_pair
    local part
    for part in store.git/chain.json store.git/objects store.git/sealed.git store.git/sealed.git/objects ""; do
        rm -rf "$A/.ccsync/cache/$part"
        say "without $part"
        on a push
    done
    rm -rf "$VAULT" "$A/.ccsync/cache" && git init -q --bare "$VAULT"
    on a sync
    on b sync
    cmp <(helper said "$FILE_A") <(helper said "$FILE_B")
    host_learns_nothing
}

test_tampering_is_refused() {
    encrypted_pair
    local good change && good=$(tip)
    for change in "echo x >>packs/000001/000000" "rm -r packs/000000" "cp packs/000000/000000 packs/000001"; do
        edit_vault bash -c "$change"
        exits 1 a sync
        says "is damaged"
        git -C "$VAULT" update-ref HEAD "$good"
    done
    on a sync
}

test_an_emptied_plain_vault_starts_again_encrypted() {
    say quetzalcoatl
    machines a b
    rm -rf "$VAULT" && git init -q --bare "$VAULT"
    init a "$URL" --encrypt
    exits 1 b sync
    says "--key FILE"
    init_exits 0 b --key "$KEY"
    init c "$URL" --key "$KEY"
    resumes "$(transcript c "$C/claude-sessions/zanzibar" "$S1")" quetzalcoatl
    host_learns_nothing
}

in_tmux() { # MACHINE WORDS...
    tmux -S socket new-session -d -s "$1" -x 200 "env -i HOME='$SANDBOX/$1' PATH='$PATH' '$PYTHON' '$PROGRAM' ${*:2}; echo ended \$?; sleep 60"
}
shown() { # MACHINE WORDS
    local _
    for _ in {1..600}; do
        if tmux -S socket capture-pane -p -J -t "$1" >"$OUT" && grep -q "$2" "$OUT"; then return; else sleep 0.1; fi
    done
    fail "$2 never appeared in: $(cat "$OUT")"
}

test_a_passphrase_lets_the_next_machine_join_also_after_a_purge() { # slow
    git init -q --bare "$VAULT"
    turn a "$SHOP_A" "$S1" one
    mkdir "$B"
    init_exits 2 a "$URL" --encrypt --passphrase --yes
    in_tmux a init "$URL" --encrypt --passphrase --yes --id a --no-hooks
    shown a "Enter passphrase" && tmux -S socket send-keys -t a Enter
    shown a "ended 0"
    local phrase && phrase=$(grep -oE '"([a-z]+-){9}[a-z]+"' "$OUT" | tr -d '"')
    git -C "$VAULT" update-ref HEAD "$(git -C "$VAULT" log --format=%H -- key.age)~1"
    turn a "$SHOP_A" "$S1" "after a rollback" && on a sync
    equal "$(git -C "$VAULT" ls-tree --name-only HEAD key.age)" key.age
    on a purge --yes
    as_release 41e1660 init c "$URL" --key "$A/.ccsync/key.txt" --no-hooks && as_release 41e1660 on c purge --yes
    turn a "$SHOP_A" "$S1" two && on a sync
    init_exits 1 b "$URL" --yes
    says "has a passphrase"
    in_tmux b init "$URL" --yes --id b --no-hooks
    shown b "Enter passphrase" && tmux -S socket send-keys -t b "$phrase" Enter
    shown b "ended 0"
    tmux -S socket kill-server
    equal "$(copies b "$S1")" 1
    equal "$(git -C "$VAULT" log -p | grep -c AGE-SECRET || true)" 0
    git clone -q "$VAULT" edited && git -C edited rm -q key.age && git -C edited commit -qm "No passphrase" && git -C edited push -q
    turn a "$SHOP_A" "$S1" three && on a sync
    equal "$(git -C "$VAULT" ls-tree --name-only HEAD key.age)" ""
}
