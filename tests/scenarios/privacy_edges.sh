# shellcheck shell=bash source-path=SCRIPTDIR
# slow
# Ignoring and forgetting, where they meet a /cd, a fork, a prune or a move of the vault.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

nowhere_in() { if grep -rlaF -- "$@"; then fail "$1 is still there"; fi; } # TEXT FOLDER...

test_a_session_stops_once_a_project_that_it_has_left_is_ignored() {
    turn a "$A/client" "$S1" one && helper cd "$(transcript a "$A/client" "$S1")" "$A/client" "$A/shop"
    machines a
    on a ignore --project client
    says "${S1::8}"
    turn a "$A/shop" "$S1" PLUM && on a sync
    in_no_object PLUM
}

test_an_ignored_session_holds_the_work_of_each_checkout_on_its_way() {
    two_checkouts
    turn a "$WA" "$S2" private && on a ignore "$S2" && put "$WA/one" PLUM
    helper cd "$(transcript a "$WA" "$S2")" "$WA" "$A/other"
    leave_a
    ga checkout -q one && leave_a
    mkdir "$A/client" && on a ignore --project "$A/client"
    turn a "$A/client" "$S3" private && helper cd "$(transcript a "$A/client" "$S3")" "$A/client" "$WA"
    put "$WA/one" PLUM && leave_a
    in_no_object PLUM
}

test_a_project_that_is_ignored_by_its_path_is_known_by_its_remote() {
    checkout "$SHOP_A" "$ORIGIN" && checkout "$SHOP_B" "$ORIGIN"
    turn a "$SHOP_A" "$S1" one
    machines a
    init b "$URL" --ignore "$SHOP_B"
    equal "$(copies b "$S1")" 0
}

test_a_forgotten_fork_leaves_no_prompt_and_no_backup() {
    shared_session
    turn a "$SHOP_A" "$S1" two && on a sync
    turn b "$SHOP_B" "$S1" PLUM
    echo "{\"display\": \"PLUM\", \"timestamp\": 1, \"project\": \"$SHOP_B\", \"sessionId\": \"$S1\"}" >>"$CB/history.jsonl"
    on b sync && on b sessions "from b" --json
    on b forget "$(helper json "$OUT" "j[0]['id']")" --yes
    nowhere_in PLUM "$CB" "$B/.ccsync/backups"
    has "$CB/history.jsonl" two
}

test_forgetting_a_project_finds_what_is_pruned_ignored_or_copied() {
    turn a "$A/p" "$S1" old && helper age "$(transcript a "$A/p" "$S1")" 9
    machines a
    on a prune --older-than 5 --yes
    turn a "$A/p" "$S2" PLUM
    mkdir -p "$(holder a "$A/q")" && cp "$(transcript a "$A/p" "$S2")" "$(transcript a "$A/q" "$S3")"
    turn a "$A/q" "$S3" copied
    turn a "$A/other/p" 44444444-0000-4000-8000-000000000000 namesake
    on a ignore --project p
    on a forget --project p --yes
    says "2 sessions"
    on a sync
    equal "$(copies a "$S1")$(copies a "$S2")$(copies a "$S3")" 001
    in_no_object PLUM
}

test_a_local_vault_moves_with_no_more_than_is_promised() {
    put "$SA" '{"autoMemoryDirectory": "~/all"}' && put "$A/all/fact.md" PLUM
    turn a "$A/shop" "$S1" one && turn a "$A/client" "$S2" two
    started_in a "$A/shop" && init a && git init -q --bare "$VAULT"
    init_exits 2 a "$URL" --yes --project shop
    on a ignore --project client
    init a "$URL"
    git -C "$VAULT" cat-file --batch-all-objects --batch >objects && has objects ccsync.json && lacks objects PLUM
}

test_neither_a_purge_nor_a_move_leaves_a_removed_channel() {
    machines a b c
    on a chat new --as ann --shared --json
    local channel && channel=$(helper json "$OUT" "j['channel']")
    on b chat join "$channel" --as bob && on c chat join "$channel" --as cy
    on a chat remove "$channel" --yes
    on a purge --yes && on b sync
    absent "$B/.ccsync/chat/$channel"
    git init -q --bare new.git && init a "$SANDBOX/new.git" && init c "$SANDBOX/new.git"
    absent "$C/.ccsync/chat/$channel"
}

test_forgetting_a_project_spares_namesakes_and_what_is_ignored_inside_it() {
    turn a "$A/shop" "$S1" one
    machines a
    turn a "$A/shop/diary" "$S2" private && on a ignore --project "$A/shop/diary"
    on a forget --project shop --yes
    equal "$(copies a "$S1")$(copies a "$S2")" 01
    turn a "$A/other/diary" "$S3" private && on a ignore --project "$A/other"
    mv "$(holder a "$A/shop/diary")" kept && turn a "$A/third/diary" "$S2" private && on a ignore --project "$A/third"
    exits 2 a forget --project diary --yes
    says "$A/other/diary"
    rm -r "$(holder a "$A/third/diary")"
    on a forget --project diary --yes
    says "1 of them is only on this machine"
}

test_an_ignored_projects_second_remote_stops_no_other_project() {
    shared_session
    checkout "$A/client" https://example.invalid/client.git && git -C "$A/client" remote add template "$ORIGIN"
    on a ignore --project "$A/client"
    turn a "$SHOP_A" "$S1" two && carry a b
    resumes "$FILE_B" one two
}

test_a_forget_that_the_host_refuses_says_why() {
    shared_session
    put "$VAULT/hooks/pre-receive" $'#!/bin/sh\necho not a member; exit 1' && chmod +x "$VAULT/hooks/pre-receive"
    exits 1 a forget "$S1" --yes
    says "not a member"
}
