# shellcheck shell=bash source-path=SCRIPTDIR
# Work that must not leave, and work that must not be lost on its way back.
# slow
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

private_env() { two_checkouts && put "$WA/.env" PLUM && leave_a; }

test_an_ignored_file_stays_though_a_later_commit_removes_it() {
    private_env
    ga add -f .env && ga commit -qm oops
    ga rm -q --cached .env && ga commit -qm repaired
    leave_a
    says "work allow"
    rm "$WA/.env"
    leave_a && put "$WA/one" more && leave_a
    in_no_object PLUM
    on a work allow shop
    resume_on b
    alike "$WB"
}

test_an_ignored_file_waits_also_while_something_else_hides_it() {
    private_env
    put "$WA/.gitignore" build/ && put "$WA/.a.py" "ghp_$(printf 'a1B2c3D4e5F6%.0s' 1 2 3)"
    commit "$WA" both && leave_a
    ga rm -q .a.py && ga commit -q --amend -m one && leave_a
    ga reset -q HEAD^ && leave_a
    ga stash -qu && leave_a
    ga stash pop -q && leave_a
    in_no_object PLUM
}

test_a_file_that_was_pushed_on_purpose_waits_no_longer() {
    private_env
    put "$WA/.gitignore" build/ && leave_a
    commit "$WA" wanted && ga push -q && leave_a
    put "$WA/.env" more && commit "$WA" again && leave_a
    says "1 unpushed commit"
}

test_a_session_that_is_forgotten_before_it_was_sent_holds_the_work() {
    two_checkouts
    turn a "$WA" "$S2" private && put "$WA/one" PLUM
    on a forget "$S2" --yes
    leave_a
    in_no_object PLUM
}

test_commits_arrive_though_the_changes_on_top_undo_a_part_of_them() {
    two_checkouts
    ga switch -qc feature
    put "$WA/one" edited && put "$WA/debug" x && commit "$WA" second
    rm "$WA/debug" && leave_a
    resume_on b
    alike "$WB"
}

test_a_new_branch_alone_arrives_and_a_merged_one_does_not() {
    two_checkouts
    put "$WA/one" edited && leave_a && resume_on b
    ga switch -qc feature && leave_a && resume_on b
    alike "$WB"
    commit "$WA" second && leave_a
    gb checkout -qf main && gb pull -q "$WA" feature && put "$WB/two" later && commit "$WB" third
    untouched "$WB" resume_on b
}

test_what_was_undone_here_is_not_taken_for_thrown_away() {
    two_checkouts
    put "$WA/one" edited && put "$WA/fresh" new && leave_a
    resume_on b
    on b undo
    put "$WB/two" own && leave_b
    resume_on a
    reads "$WA/one" edited && reads "$WA/fresh" new && reads "$WA/two" own
}

test_edits_in_a_folder_that_is_ignored_here_do_not_arrive() {
    two_checkouts
    on b ignore --project "$WB/src"
    put "$WA/src/deep.py" edited && leave_a
    untouched "$WB" resume_on b
    says "src/deep.py"
}

test_a_file_that_stayed_behind_rolls_nothing_back() {
    two_checkouts
    local wc=$SANDBOX/c/shop token && token=ghp_$(printf 'a1B2c3D4e5F6%.0s' 1 2 3)
    git clone -q "$PROJECT" "$wc" && started_in c "$wc" && init c "$VAULT"
    put "$WA/one" "of a" && leave_a
    resume_on b
    echo "$token" >>"$WB/one" && leave_b
    resume_on c
    put "$wc/two" "of c" && turn c "$wc" "$S1" more && on c sync
    resume_on a
    reads "$WA/two" "of c" && reads "$WA/one" "of a"
}

test_a_file_that_once_stayed_behind_can_be_renamed() {
    two_checkouts
    echo "ghp_$(printf 'a1B2c3D4e5F6%.0s' 1 2 3)" >>"$WA/one" && leave_a && resume_on b
    ga checkout -q one && put "$WB/two" edited && leave_b && resume_on a
    ga mv one renamed && commit "$WA" renamed && leave_a && resume_on b
    alike "$WB"
}

test_an_edit_is_not_replaced_by_a_commit_that_may_lack_it() {
    two_checkouts
    put "$WA/one" "of a" && leave_a && resume_on b
    put "$WB/one" committed && commit "$WB" second
    echo "ghp_$(printf 'a1B2c3D4e5F6%.0s' 1 2 3)" >>"$WB/one" && leave_b
    untouched "$WA" resume_on a
    says "changes of its own"
}

test_going_back_to_an_earlier_branch_arrives() {
    two_checkouts
    put "$WA/one" main && commit "$WA" second
    ga switch -qc feature && put "$WA/two" feature && commit "$WA" third && leave_a && resume_on b
    ga switch -q main && leave_a && resume_on b
    alike "$WB"
}

test_a_commit_that_came_through_the_vault_holds_nothing_back() {
    two_checkouts
    put "$WB/dist/app" own && echo dist/ >>"$WB/.git/info/exclude"
    put "$WA/dist/app" built && commit "$WA" oops && leave_a
    ga rm -qr dist && echo dist/ >>"$WA/.gitignore" && commit "$WA" repaired && leave_a
    resume_on b
    put "$WB/one" edited && commit "$WB" third && leave_b
    says "3 unpushed commits"
}

test_a_worktree_that_was_removed_leaves_the_vault() {
    two_checkouts
    local tree=$WA/.claude/worktrees/fix
    ga worktree add -q "$tree" && put "$tree/one" discarded
    turn a "$tree" "$S2" there && on a sync
    ga worktree remove --force "$tree" && on a sync
    on b work --json
    json "{(r['worktree'], len(r['changed'])) for r in j}" "{(None, 0)}"
}

test_a_merge_keeps_a_staged_version_and_names_what_it_could_not_merge() {
    two_checkouts
    put "$WA/one" committed && commit "$WA" second && printf '\0a' >"$WA/logo" && ga add logo && leave_a
    put "$WB/two" staged && gb add two && put "$WB/two" later && printf '\0b' >"$WB/logo" && gb add logo
    exits 3 b work apply shop --merge
    says "This machine's version stays" && never_says "conflict markers"
    equal "$(gb show :two) $(gb rev-parse HEAD)" "staged $(ga rev-parse HEAD)"
}

test_a_local_upstream_is_no_remote_and_a_remote_may_have_any_name() {
    project_on_a
    ga remote rename origin hub
    ga switch -qc feat/x && put "$WA/one" committed && commit "$WA" second
    ga switch -qc feat/y --track feat/x && put "$WA/two" edited
    machines a b
    resume_on b --clone "$WB"
    alike "$WB"
}

test_local_instructions_are_no_work() {
    two_checkouts
    put "$WA/CLAUDE.local.md" PLUM && put "$WA/src/CLAUDE.local.md" other && leave_a
    says "1 changed file"
    in_no_object PLUM
}
