# shellcheck shell=bash source-path=SCRIPTDIR
# Which project is this?
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

test_bind_moves_sessions_out_of_the_stand_in() {
    turn a "$A/shop" "$S1" "see $A/shop/x"
    put "$(holder a "$A/shop")/$S1/tool-results/t.txt" result
    machines a b
    turn b "$B/claude-sessions/shop" "$S2" meanwhile
    mkdir "$B/store"
    (cd "$B/store" && on b bind shop)
    resumes "$(transcript b "$B/store" "$S1")" "see $B/store/x"
    has "$(holder b "$B/store")/$S1/tool-results/t.txt" result
    resumes "$(transcript b "$B/store" "$S2")" meanwhile
    absent "$(holder b "$B/claude-sessions/shop")"
    on a sync
    resumes "$(transcript a "$A/shop" "$S2")" meanwhile
    on a projects --json
    column key shop
    at_rest b a
}

test_bind_before_the_key_exists() {
    machines a b
    mkdir "$B/store"
    on b bind shop "$B/store"
    says "no project of that name yet"
    turn a "$A/shop" "$S1" one
    on a sync
    on b sync
    resumes "$(transcript b "$B/store" "$S1")" one
}

test_bind_offline() {
    turn a "$A/shop" "$S1" one
    machines a b
    mkdir "$B/store"
    offline
    on b bind shop "$B/store"
    says "out of reach"
    resumes "$(transcript b "$B/store" "$S1")" one
    online
    on b sync
    on a projects --json
    column machines "['a', 'b']"
}

test_bind_refuses_what_cannot_be_a_project() {
    machines a
    exits 2 a bind shop "$A/missing"
    says "no folder"
    exits 2 a bind shop "$A"
    exits 2 a bind home "$A/.ccsync"
    exits 2 a bind ../ "$A/.ccsync"
    mkdir -p "$A/claude-sessions/blog"
    exits 2 a bind shop "$A/claude-sessions/blog"
    on a projects --json
    json j "[]"
}

test_a_wrong_bind_can_be_corrected() {
    turn a "$A/shop" "$S1" one
    machines a b
    mkdir "$B/wrong" "$B/right"
    on b bind shop "$B/wrong"
    on b bind shop "$B/right"
    resumes "$(transcript b "$B/right" "$S1")" one
    equal "$(copies b "$S1")" 1
}

test_bind_removes_an_old_copy_only_if_nothing_is_lost() {
    turn a "$A/shop" "$S1" one
    turn a "$A/shop" "$S2" two
    machines a b
    mkdir "$B/store"
    cp -R "$(holder b "$B/claude-sessions/shop")" "$(holder b "$B/store")"
    turn b "$B/claude-sessions/shop" "$S2" "only in the old copy"
    turn b "$B/store" "$S2" "only in the new copy"
    exits 3 b bind shop "$B/store"
    says "It stays where it is"
    equal "$(copies b "$S1")" 1
    resumes "$(transcript b "$B/store" "$S1")" one
    resumes "$(transcript b "$B/claude-sessions/shop" "$S2")" two "only in the old copy"
    resumes "$(transcript b "$B/store" "$S2")" two "only in the new copy"
}

test_remotes_bind_in_any_spelling_and_keep_their_password() {
    checkout "$A/shop" https://ann:hunter2@Example.invalid/ann/shop.git
    turn a "$A/shop" "$S1" one
    machines a b
    checkout "$B/elsewhere" git@example.invalid:ann/shop
    (cd "$B/elsewhere" && on b sync)
    resumes "$(transcript b "$B/elsewhere" "$S1")" one
    git -C "$VAULT" cat-file --batch-all-objects --batch >objects
    lacks objects hunter2
}

test_an_equal_folder_name_is_only_a_suggestion_until_bind_merges() {
    turn a "$A/shop" "$S1" one
    turn b "$B/dev/shop" "$S2" two
    machines a b
    says "ccsync bind shop \"$B/dev/shop\""
    absent "$(transcript b "$B/dev/shop" "$S1")"
    on a sync
    on b bind shop "$B/dev/shop"
    says "shop-2, which began in that folder, is now part of it"
    on a sync
    resumes "$(transcript b "$B/dev/shop" "$S1")" one
    resumes "$(transcript a "$A/shop" "$S2")" two
    on a projects --json
    column key shop
    at_rest b a
}

test_projects_merge_once_they_get_the_same_remote() {
    turn a "$A/shop" "$S1" one
    turn b "$B/store" "$S2" two
    machines a b
    checkout "$A/shop" "$ORIGIN"
    checkout "$B/store" "$ORIGIN"
    on a sync
    on b sync
    on a sync
    resumes "$(transcript b "$B/store" "$S1")" one
    resumes "$(transcript a "$A/shop" "$S2")" two
    at_rest b a
}

test_an_unrelated_repository_of_the_same_name_stays_separate() {
    checkout "$A/shop" "$ORIGIN"
    checkout "$B/shop" https://example.invalid/bo/shop.git
    turn a "$A/shop" "$S1" one
    turn b "$B/shop" "$S2" two
    machines a b
    never_says "$B/shop\""
    resumes "$(transcript b "$B/claude-sessions/shop" "$S1")" one
    on b projects --json
    column key "shop shop-2"
}

test_subfolders_and_worktrees_belong_to_their_project() {
    shared_session
    git -C "$SHOP_A" commit -q --allow-empty -m first
    git -C "$SHOP_A" worktree add -q "$A/shop-fix"
    turn a "$SHOP_A/api" "$S2" sub
    turn a "$A/shop-fix" "$S3" "see $A/shop-fix/x"
    on a sync
    on b sync
    resumes "$(transcript b "$SHOP_B/api" "$S2")" sub
    resumes "$(transcript b "$SHOP_B" "$S3")" "see $SHOP_B/x"
    exists "$(transcript a "$A/shop-fix" "$S3")"
    on b projects --json
    column key shop
    at_rest a b
}

test_home_is_the_home_folder_and_no_more() {
    checkout "$A" https://example.invalid/ann/dotfiles.git
    turn a "$A" "$S1" one
    turn a "$A/notes" "$S2" two
    machines a b
    resumes "$(transcript b "$B" "$S1")" one
    resumes "$(transcript b "$B/claude-sessions/notes" "$S2")" two
}

test_a_session_stays_where_it_was_launched() {
    shared_session
    helper turn "$FILE_A" "$SHOP_A/api" two
    helper turn "$FILE_A" "$A/other" three
    rm -rf "$A/.ccsync/cache"
    on a sync
    on b sync
    resumes "$FILE_B" one two three
    on b sessions --json
    column project shop
    equal "$(copies b "$S1")" 1
}

test_two_folders_with_one_slug() {
    turn a "$A/w/книга" "$S1" book
    turn a "$A/w/отчёт" "$S2" report
    equal "$(holder a "$A/w/книга")" "$(holder a "$A/w/отчёт")"
    machines a b
    mkdir "$B/book" "$B/report"
    on b bind книга "$B/book"
    on b bind отчёт "$B/report"
    resumes "$(transcript b "$B/book" "$S1")" book
    resumes "$(transcript b "$B/report" "$S2")" report
}

test_a_link_and_its_target_are_one_folder() {
    mkdir -p "$A" "$B" data/work/shop disk/shop
    ln -s "$SANDBOX/data/work" "$A/work"
    ln -s "$SANDBOX/disk" "$B/link"
    turn a "$SANDBOX/data/work/shop" "$S1" "$A/work/shop/x and $SANDBOX/data/work/shop/y"
    machines a b
    on b bind shop "$B/link/shop"
    resumes "$(transcript b "$SANDBOX/disk/shop" "$S1")" "$SANDBOX/disk/shop/x and $SANDBOX/disk/shop/y"
}

test_windows_and_both_spellings_of_its_drive() {
    local folder='D:\src\my-cool-app' here=$A/code/my-cool-app
    local held=$B/C/Users/bo/.claude/projects/D--src-my-cool-app
    checkout "$here" "$ORIGIN"
    checkout "$B/D/src/my-cool-app" "$ORIGIN"
    started_in b/C/Users/bo 'd:\src\my-cool-app'
    turn a "$here" "$S1" "see $here/lib/x.py"
    machines a
    PROGRAM=$HERE/windows.py init b "$URL"
    resumes "$held/$S1.jsonl" "see $folder\\lib\\x.py"
    has "$held/$S1.jsonl" '"cwd":"D:\\src\\my-cool-app"'
    helper turn "$held/$S2.jsonl" 'd:\src\my-cool-app' 'see d:\src\my-cool-app\y.py'
    helper turn "$held/$S3.jsonl" "$folder" terminal
    PROGRAM=$HERE/windows.py on b sync
    on a sync
    resumes "$(transcript a "$here" "$S2")" "see $here/y.py"
    resumes "$(transcript a "$here" "$S3")" terminal
}

test_status_notices_a_renamed_folder() {
    turn a "$SHOP_A" "$S1" one
    machines a b
    mkdir "$B/shop"
    on b bind shop "$B/shop"
    mv "$SHOP_A" "$A/store"
    on a status
    says "ccsync bind shop $A/store"
    on a bind shop "$A/store"
    on a status
    never_says Warning
}
