# shellcheck shell=bash source-path=SCRIPTDIR
# A clear error, the other items still sync, and nothing is lost.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

test_an_unreachable_remote() { # slow
    shared_session
    turn a "$SHOP_A" "$S1" two
    offline
    exits 1 a push
    says "Cannot reach the vault"
    exits 1 a pull
    on a status --json
    json "j['reachable'], j['outgoing'][0]['id']" "(False, '$S1')"
    on a sessions --json
    column state to-push
    online
    on a sync
    on a status
    never_says "Cannot reach"
    on b pull
    resumes "$FILE_B" one two
}

test_a_name_in_the_address_is_not_taken_for_a_diagnosis() {
    VAULT=$SANDBOX/broken-corrupt.git URL=$SANDBOX/broken-corrupt.git
    shared_session
    offline
    exits 1 a sync
    says "Cannot reach the vault"
    on a sessions --json
    column state synced
}

test_a_wrong_url_leaves_the_set_up_alone() {
    shared_session
    init_exits 1 a "$SANDBOX/typo.git" --yes
    says "Cannot reach the vault"
    init_exits 2 a --yes -- "--upload-pack=x"
    init_exits 2 a --yes ""
    put "$A/.gitconfig" $'[protocol "https"]\nallow = never'
    init_exits 1 a https://ann:hunter2@localhost/x.git --yes
    never_says hunter2
    at_rest a
}

test_no_git() {
    machines a
    with PATH=/nonexistent -- exits 1 a sync
    says "Install git"
    with PATH=/nonexistent -- init_exits 1 b "$URL" --yes
    says "Install git"
}

test_a_remote_that_refuses_the_push() {
    shared_session
    put "$VAULT/hooks/pre-receive" $'#!/bin/sh\necho over quota\nexit 1'
    chmod +x "$VAULT/hooks/pre-receive"
    turn a "$SHOP_A" "$S1" two
    exits 1 a push
    says "over quota"
    on a status
    says "over quota"
    rm "$VAULT/hooks/pre-receive"
    on a push
    on b pull
    resumes "$FILE_B" one two
}

test_a_newer_or_damaged_vault_is_not_written_to() {
    shared_session
    turn a "$SHOP_A" "$S1" two
    edit_vault put ./ccsync.json '{"format": 99, "id": "x"}'
    local before && before=$(tip)
    exits 1 a push
    says "upgrade ccsync"
    init_exits 1 c "$URL" --yes
    says "upgrade ccsync"
    equal "$(tip)" "$before"
    edit_vault put ./ccsync.json '{"form'
    before=$(tip)
    exits 1 a sync
    says "ccsync.json is damaged"
    equal "$(tip)" "$before"
}

damage_two_sessions() {
    echo junk >"sessions/11/$S1/session.json"
    find "sessions/22/$S2/transcript" -type f -exec cp "sessions/11/$S1/session.json" {} \;
    echo '[' | tee machines/a.json >project-map/a.json
    put future/unknown.txt kept
}

test_damage_in_the_vault_stops_no_other_item() {
    local session
    for session in "$S1" "$S2" "$S3"; do turn a "$A/shop" "$session" hello; done
    machines a
    edit_vault damage_two_sessions
    init_exits 3 b "$URL" --yes --id b
    says "$S1"
    says "$S2"
    resumes "$(transcript b "$B/claude-sessions/shop" "$S3")" hello
    equal "$(copies b '*')" 1
    on b sessions --json
    json "sorted(row['state'] for row in j)" "['problem', 'problem', 'synced']"
    on b projects
    on b machines
    equal "$(git -C "$VAULT" show HEAD:future/unknown.txt)" kept
}

test_a_machine_repairs_its_own_records() {
    shared_session
    edit_vault cp .gitattributes machines/a.json
    edit_vault cp .gitattributes project-map/a.json
    on a sync
    on b machines --json
    column home "$A $B"
    on b projects --json
    column machines "['a', 'b']"
}

test_a_corrupt_remote_does_not_cost_the_local_copy() {
    shared_session
    turn b "$SHOP_B" "$S1" two
    on b push
    local object && object=$(git -C "$VAULT" rev-parse HEAD:sessions)
    rm -f "$VAULT/objects/${object:0:2}/${object:2}"
    exits 1 a pull
    says "git fsck"
    offline
    on a sessions --json
    column state synced
}

spoil() { find "$1" -type f -exec sh -c 'for file; do rm -f "$file" && printf %s "$0" >"$file"; done' "$2" {} +; }

test_a_damaged_cache_is_rebuilt() { # slow
    shared_session
    local part prompts=(one)
    for part in store.git/objects store.git/refs store.git/config store.git/HEAD store.git/shallow ledger .; do
        spoil "$B/.ccsync/cache/$part" junk
        turn b "$SHOP_B" "$S1" "$part"
        prompts+=("$part")
        on b push
    done
    spoil "$A/.ccsync/cache" ""
    on a status
    spoil "$A/.ccsync/cache/store.git/objects" junk
    init a "$URL"
    resumes "$FILE_A" "${prompts[@]}"
    at_rest a b
}

test_a_cache_whose_pack_was_cut_short_is_rebuilt() { # slow
    shared_session
    local cache=$B/.ccsync/cache/store.git prompts=(one) kind size command file
    for kind in pack idx; do
        for size in 0 1500; do
            for command in push pull; do
                git -C "$cache" repack -adq
                for file in "$cache"/objects/pack/*."$kind"; do
                    head -c "$size" "$file" >stump && mv -f stump "$file"
                done
                prompts+=("$kind $size $command")
                if [[ $command == push ]]; then
                    turn b "$SHOP_B" "$S1" "$kind $size $command"
                    on b push
                    on a pull
                else
                    turn a "$SHOP_A" "$S1" "$kind $size $command"
                    on a push
                    on b pull
                fi
            done
        done
    done
    resumes "$FILE_A" "${prompts[@]}"
    resumes "$FILE_B" "${prompts[@]}"
    at_rest a b
}

test_lost_or_damaged_local_state() {
    shared_session
    rm -rf "$B/.ccsync/cache" "$B/.claude.json"
    echo junk >"$B/.ccsync/projects.json"
    at_rest b
    echo junk >"$B/.ccsync/config.json"
    exits 1 b sync
    says "config.json is damaged"
    rm "$B/.ccsync/config.json"
    init b "$URL"
    at_rest b
}

test_a_full_disk() {
    local small=(bash -c 'ulimit -f 200 && exec "$@"' -)
    shared_session
    helper chain "$FILE_A" "$SHOP_A" 1 400000 big
    with "${small[@]}" -- exits 1 a push
    says "no room"
    on a push
    with "${small[@]}" -- exits 1 b pull
    says "no room"
    turn a "$SHOP_A" "$S2" small
    on a push
    on b status
    cp "$FILE_B" before
    with "${small[@]}" -- exits 3 b pull
    says "no room"
    cmp before "$FILE_B"
    resumes "$(transcript b "$SHOP_B" "$S2")" small
    on b pull
    resumes "$FILE_B" one big0
}

# Root reads any file unless it gives that right up.
unprivileged() {
    ((EUID)) || WITH=(setpriv "--bounding-set=-dac_override,-dac_read_search" --inh-caps=-all)
    touch probe && chmod 000 probe
    ${WITH[@]+"${WITH[@]}"} test ! -r probe || skip "no file can be made unreadable here"
}

test_an_unreadable_file_stops_no_other() { # slow
    unprivileged
    shared_session
    turn a "$SHOP_A" "$S1" two
    turn a "$SHOP_A" "$S2" other
    chmod 000 "$FILE_A"
    exits 3 a sync
    says "$FILE_A"
    on a status
    says "$FILE_A"
    on b pull
    resumes "$(transcript b "$SHOP_B" "$S2")" other
    chmod 600 "$FILE_A"
    on a sync
    on a status
    never_says "$FILE_A"
    on b pull
    resumes "$FILE_B" one two
}

test_an_unreadable_folder_stops_no_other() { # slow
    unprivileged
    shared_session
    turn b "$B/blog" "$S2" post
    on b push
    turn a "$A/notes" "$S3" note
    chmod 000 "${FILE_A%/*}"
    exits 3 a sync
    says "${FILE_A%/*}"
    on a sessions
    chmod 700 "${FILE_A%/*}"
    on b pull
    equal "$(copies b "$S3")" 1
    on a sync
    equal "$(copies a "$S1") $(copies a "$S2")" "1 1"
}
