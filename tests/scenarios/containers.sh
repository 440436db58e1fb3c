# shellcheck shell=bash source-path=SCRIPTDIR
# Short-lived machines.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"
source "$HERE/setup_lib.sh"

container() { with CCSYNC_URL="$URL" ${VAULT_KEY:+"CCSYNC_KEY=$(cat "$VAULT_KEY")"} -- on "$1" init --ephemeral "${@:2}"; }
in_vault() { git -C "$VAULT" ls-tree -r --name-only HEAD "$@" | grep -v -e README -e _schema || true; }
begin() { fire "$1" SessionStart source=startup "session_id=$3" "cwd=$2"; }
ends_turn() { fire "$1" Stop "session_id=$3" "transcript_path=$(transcript "$@")"; }
# As the container's end does: no worker outlives it.
no_workers() { mkdir -p "$SANDBOX/$1/.ccsync" && exec 9>"$SANDBOX/$1/.ccsync/worker.lock" && flock 9; }

desktop() {
    checkout "$SHOP_A" "$ORIGIN" && turn a "$SHOP_A" "$S1" one
    put "$CA/CLAUDE.md" first && put "$SA" '{"model": "opus"}'
    machines a
}

test_a_turn_is_in_the_vault_when_its_hook_returns() {
    desktop
    exits 2 c init --ephemeral
    says CCSYNC_URL
    checkout "$C/ws" "$ORIGIN" && cd "$C/ws"
    container c --project shop
    no_workers c
    turn c "$C/ws" "$S1" two
    ends_turn c "$C/ws" "$S1"
    on a sync
    resumes "$(transcript a "$SHOP_A" "$S1")" one two
    offline
    turn c "$C/ws" "$S1" three
    ends_turn c "$C/ws" "$S1"
    says "this turn is NOT in the vault"
}

test_rebuilds_leave_no_machines_and_hold_up_no_tombstone() { # slow
    desktop
    local number id
    put "$SHOP_A/f" f && git -C "$SHOP_A" add f && git -C "$SHOP_A" commit -qm f
    for number in 1 2 3 4 5; do
        cd "$SANDBOX" && rm -rf "$C" && git clone -q "$SHOP_A" "$C/ws" && git -C "$C/ws" remote set-url origin "$ORIGIN"
        container c
        id=0000000$number-1111-4111-8111-111111111111
        turn c "$C/ws" "$id" "build $number" && turn c "$C/plain" "${id/0/a}" "no git"
        on c push
    done
    equal "$(in_vault machines seen project-map | xargs)" "machines/a.json project-map/a.json seen/a.json"
    equal "$(in_vault projects | xargs)" "projects/plain.json projects/shop.json"
    below "$(in_vault work | grep -c 'ephemeral.*snapshot.json')" 2
    on a forget "$S1" --yes
    on a sync
    equal "$(in_vault tombstones)" ""
    on c sync
    equal "$(copies c "$S1")" 0
}

test_two_at_once_lose_nothing() { # slow
    desktop
    local name
    for name in b c; do
        checkout "$SANDBOX/$name/ws" "$ORIGIN" && cd "$SANDBOX/$name/ws"
        container $name --id ci
        put "$PWD/by-$name.py" $name
        turn $name "$PWD" "$S1" "from $name"
    done
    (OUT=$OUT.b ERR=$ERR.b && ends_turn b "$B/ws" "$S1") &
    ends_turn c "$C/ws" "$S1"
    wait $!
    on a sync
    for name in b c; do grep -rqF "from $name" "$CA/projects"; done
    on a work --json
    json "sorted(r['changed'] for r in j if r['machine'] != 'a')" "[['by-b.py'], ['by-c.py']]"
    worker_ends b && worker_ends c
}

test_a_volume_outlasts_the_state_folder() { # slow
    desktop
    put "$CA/rules/old.md" old && put "$CA/rules/other.md" other && on a sync
    container c
    put "$CC/rules/other.md" 'edited in the container'
    rm -r "$C/.ccsync"
    local number
    for number in 1 2 3 4 5 6 7 8; do put "$CA/CLAUDE.md" "version $number" && on a sync; done
    put "$SA" '{"model": "haiku"}' && rm "$CA/rules/old.md" && on a sync
    container c
    never_says differs
    reads "$CC/CLAUDE.md" "version 8" && has "$SC" haiku && absent "$CC/rules/old.md"
    on a sync
    has "$CA/rules/other.md" container
}

test_a_lasting_machine_that_lost_its_state_takes_an_untouched_file() { # slow
    desktop
    machines b
    rm -r "$B/.ccsync"
    put "$CA/CLAUDE.md" second && on a sync
    machines b
    reads "$CB/CLAUDE.md" second
}

test_a_container_in_the_hosts_folder_leaves_it_to_the_host() { # slow
    desktop
    machines b
    put "$CB/CLAUDE.md" newer && turn b "$B/claude-sessions/shop" "$S1" two && on b sync
    turn a "$A/unsent" "$S3" "the host's business"
    local before
    before=$(helper fingerprint "$CA/")
    checkout "$C/ws" "$ORIGIN" && ln -s "$CA" "$CC" && cd "$C/ws"
    container c
    says "is another machine's"
    on c sync
    equal "$(helper fingerprint "$CA/")" "$before"
    mv "$A/.ccsync" "$A/out-of-sight"
    begin c "$C/ws" "$S2"
    worker_ends c
    turn c "$C/ws" "$S2" "in the container"
    ends_turn c "$C/ws" "$S2"
    on b sync
    resumes "$(find "$CB" -name "$S2.jsonl")" "in the container"
    equal "$(copies b "$S3")" 0
    worker_ends c
    on c uninstall --yes
    mv "$A/out-of-sight" "$A/.ccsync"
    on a sync && on a doctor
    resumes "$(transcript a "$C/ws" "$S2")" "in the container"
}

test_a_client_among_other_process_ids_counts_as_open_for_a_while() { # slow
    shared_session
    put "$CB/sessions/7.json" "{\"pid\": 4190000, \"sessionId\": \"$S1\", \"pidDomain\": \"linux:x:pid:[1]\"}"
    turn a "$SHOP_A" "$S1" two && on a sync
    exits 3 b sync
    resumes "$FILE_B" one
    touch -d '11 minutes ago' "$CB/sessions/7.json"
    on b sync
    resumes "$FILE_B" one two
}

test_the_recipe_in_the_manual() { # slow
    desktop
    checkout "$C/workspaces/shop" "$ORIGIN" && cd "$C/workspaces/shop"
    # shellcheck disable=SC2016
    sed -n '/^```json$/,/^```$/p' "$HERE/../../docs/machines.md" | grep -v '```' >"$SANDBOX/devcontainer.json"
    env -i HOME="$C" PATH="$(dirname "$PYTHON"):$PATH" CCSYNC_URL="$URL" CCSYNC_KEY= GIT_CONFIG_NOSYSTEM=1 \
        sh -ec "$(helper json "$SANDBOX/devcontainer.json" "j['postCreateCommand']")" </dev/null
    resumes "$(transcript c "$PWD" "$S1")" one
    on c doctor
}

test_a_volume_keeps_the_memory_of_two_projects_apart() { # slow
    desktop
    checkout "$A/blog" "${ORIGIN/shop/blog}" && turn a "$A/blog" "$S2" two
    put "$(holder a "$A/blog")/memory/f.md" KUMQUAT && put "$(holder a "$SHOP_A")/memory/s.md" shop && on a sync
    checkout "$C/ws" "${ORIGIN/shop/blog}" && cd "$C/ws"
    container c --project blog
    exists "$(holder c "$C/ws")/memory/f.md"
    rm -r "$C/.ccsync" && git remote set-url origin "$ORIGIN"
    container c --project shop
    on c sync
    equal "$(ls "$(holder c "$C/ws")/memory")" $'MEMORY.md\ns.md'
    equal "$(in_vault memory | grep '\.md$' | xargs)" "memory/blog/f.md memory/shop/s.md"
}

test_a_rebuild_gets_again_what_the_volume_does_not_hold() { # slow
    desktop
    put "$A/.claude.json" '{"mcpServers": {"db": {"command": "sh"}}}' && put "$SHOP_A/CLAUDE.local.md" mine
    on a tools add shop:CLAUDE.local.md && on a sync
    checkout "$C/ws" "$ORIGIN" && cd "$C/ws"
    container c
    rm -r "$C/.ccsync" "$C/.claude.json" CLAUDE.local.md
    container c
    has "$C/.claude.json" db && reads CLAUDE.local.md mine
}

test_a_guest_keeps_to_the_hosts_projects_and_says_what_stays() { # slow
    desktop
    init b "$URL" --project shop
    never_says "Every Claude Code conversation"
    exits 2 b config projects shpo
    checkout "$C/acme" "${ORIGIN/shop/acme}" && ln -s "$CB" "$CC" && cd "$C/acme"
    container c --dry-run
    says "is another machine's" && says "would be ephemeral-"
    container c
    mv "$B/.ccsync" "$B/out-of-sight"
    begin c "$C/acme" "$S2"
    worker_ends c
    turn c "$C/acme" "$S2" KUMQUAT
    ends_turn c "$C/acme" "$S2"
    says "NOT in the vault yet. Its folder is in none of this machine's projects"
    worker_ends c
    in_no_object KUMQUAT
}
