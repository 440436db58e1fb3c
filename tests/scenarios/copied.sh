# shellcheck shell=bash source-path=SCRIPTDIR
# Transcripts that came from another machine by hand, with paths that never existed here.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

copied() { # MACHINE THEIR-DIRECTORY SESSION PROMPT [FOLDER-NAMED-AFTER]
    helper turn "$(transcript "$1" "${5:-$2}" "$3")" "$2" "$4"
}

test_they_join_the_project_of_that_name_with_this_machines_paths() {
    shared_session
    copied a 'C:\Users\ann\code\shop\api' "$S2" 'edit C:\Users\ann\code\shop\src\a.py'
    copied a /Users/ann/shop "$S3" "see /Users/ann/shop/b.py and /Users/ann/.zshrc"
    cp -a "$A/.claude/projects" before
    on a sync
    says "copied here from"
    diff -r before "$A/.claude/projects"
    on b sync
    resumes "$(transcript b "$SHOP_B/api" "$S2")" "edit $SHOP_B/src/a.py"
    resumes "$(transcript b "$SHOP_B" "$S3")" "see $SHOP_B/b.py and $B/.zshrc"
    turn b "$SHOP_B" "$S3" more
    on b sync
    on a sync
    has "$(transcript a /Users/ann/shop "$S3")" '"more"'
    at_rest a b
}

test_the_folder_that_they_were_put_in_decides() {
    shared_session
    copied a 'D:\other-name' "$S2" 'D:\other-name\a.py' "$SHOP_A"
    on a sync
    on b sync
    resumes "$(transcript b "$SHOP_B" "$S2")" "$SHOP_B/a.py"
}

test_another_machines_checkout_is_recognised() {
    shared_session
    mv "$SHOP_B" "$SHOP_B.away"
    copied a "$SHOP_B/web" "$S2" hello
    on a sync
    on a sessions hello --json
    column project shop
}

test_an_unknown_project_waits_for_its_folder() {
    machines a
    copied a 'C:\code\garden' "$S2" hello
    on a sync
    on a projects --json
    json "[(row['key'], row['bound']) for row in j if row['key'] != 'home']" "[('garden', False)]"
    at_rest a
}

test_a_copy_from_a_project_that_is_ignored_here_stays() {
    mkdir -p "$A/diary"
    git init -q --bare "$VAULT"
    copied a 'C:\Users\ann\Diary\2026' "$S2" hello
    init a "$URL" --ignore "$A/diary"
    equal "$(git -C "$VAULT" ls-tree HEAD sessions)" ""
}
