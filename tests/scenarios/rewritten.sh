# shellcheck shell=bash source-path=SCRIPTDIR
# History is rewritten, branches change, and both machines are used between two hand-overs.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

# Both machines are on the branch feature, with two unpushed commits and an edit to `three`.
on_feature() {
    two_checkouts
    ga switch -qc feature
    put "$WA/one" first && commit "$WA" one
    put "$WA/two" second && commit "$WA" two
    sed -i s/top/shared/ "$WA/three"
    leave_a && resume_on b && alike
}
teammate_pushes() { # FILE
    [[ -d mate ]] || git clone -q "$PROJECT" mate
    put "mate/$1" teammate && commit mate teammate && git -C mate push -q
}
follows() { leave_a && resume_on b && says "is now as a left it" && alike; }
has_commit() { git -C "$1" merge-base --is-ancestor "$2" HEAD || fail "HEAD lacks $2"; }

test_a_rebase_is_followed_and_undo_returns() {
    on_feature
    local before old && before=$(state_of "$WB") old=$(gb rev-parse HEAD)
    teammate_pushes theirs.py
    ga pull -q --rebase --autostash origin main
    follows
    says "kept as refs/ccsync/backup/${old:0:12}"
    equal "$(gb rev-parse "refs/ccsync/backup/${old:0:12}")" "$old"
    on b undo
    equal "$(state_of "$WB")$(gb for-each-ref refs/ccsync)" "$before"
    # What was undone here has not been rewritten here.
    put "$WB/run.sh" of-b && leave_b
    old=$(ga rev-parse HEAD)
    resume_on a
    has_commit "$WA" "$old"
}

test_an_amend_a_squash_and_each_reset_are_followed() {
    on_feature
    ga commit -q --amend -m reworded && follows
    ga reset -q --soft HEAD~2 && ga commit -qm squashed && follows
    put "$WA/old" more && commit "$WA" more && follows
    ga reset -q HEAD~ && follows
    ga reset -q --hard HEAD~ && follows
}

test_a_rewrite_reaches_a_third_machine_and_a_branch_that_is_not_checked_out() { # slow
    on_feature
    git clone -q "$PROJECT" "$C/shop" && started_in c "$C/shop" && machines c
    commit "$WA" three && follows
    ga switch -q main && follows
    ga switch -q feature && ga commit -q --amend -m reworded && leave_a
    resume_on c && turn c "$C/shop" "$S1" more && on c sync
    resume_on b
    alike
}

test_a_pushed_branch_that_was_rebased_reaches_a_machine_that_is_behind() { # slow
    two_checkouts
    ga switch -qc feature && put "$WA/one" first && commit "$WA" one && ga push -qu origin feature
    gb fetch -q && gb switch -q feature
    put "$WA/two" second && commit "$WA" two && ga push -q
    ga reset -q --soft main && ga commit -qm squashed
    follows
}

test_work_that_changes_nothing_here_is_no_arrival() {
    two_checkouts
    local before && before=$(state_of "$WB")
    put "$WA/one" "of a" && leave_a && resume_on b
    put "$WB/gone" "of b" && leave_b && resume_on a
    leave_a && put "$WB/stray.py" stray
    resume_on b
    says "made here to stray.py are kept" && never_says "ccsync undo" && never_says "as a left it"
    # The last arrival that changed anything is still the one to be taken back.
    rm "$WB/stray.py" && gb checkout -q gone
    on b undo
    equal "$(state_of "$WB")" "$before"
}

test_changes_in_different_files_are_both_kept() {
    on_feature
    put "$WA/three" "of a" && commit "$WA" three && ga commit -q --amend -m reworded && put "$WA/old" "of a" && leave_a
    put "$WB/stray.py" stray && put "$WB/gone" "of b" && gb add gone
    resume_on b
    says "made here to gone, stray.py are kept" && never_says "as a left it" && never_says --merge
    equal "$(gb status --porcelain)" $'M  gone\n M old\n?? stray.py'
    put "$WA/old" "again" && leave_a && resume_on b
    reads "$WB/old" again && reads "$WB/gone" "of b"
    # This time it is the first sender that has gone on.
    leave_b && put "$WA/run.sh" "of a" && on a sync
    resume_on a
    reads "$WA/gone" "of b" && reads "$WA/run.sh" "of a" && exists "$WA/stray.py"
}

test_clearing_a_checkout_takes_nothing_from_the_other_machine() { # slow
    on_feature
    gb stash -q && put "$WB/stray.py" stray
    put "$WA/old" more && leave_a && resume_on b
    has "$WB/three" shared && reads "$WB/old" more
}

test_commits_on_both_sides_are_joined() {
    on_feature
    put "$WA/old" "of a" && ga commit -qm of-a old && leave_a
    put "$WB/gone" "of b" && gb commit -qm of-b gone
    local of_b && of_b=$(gb rev-parse HEAD)
    resume_on b
    says "a merge commit joins the two"
    has_commit "$WB" "$of_b" && has_commit "$WB" "$(ga rev-parse HEAD)"
    equal "$(gb status --porcelain)" " M three"
    leave_b && resume_on a && alike
}

test_a_commit_here_keeps_its_place_under_the_other_machines_edits() { # slow
    on_feature
    sed -i s/bottom/further/ "$WB/three" && commit "$WB" three && gb commit -q --amend -m mine
    local head && head=$(gb rev-parse HEAD)
    put "$WA/old" "of a" && leave_a && resume_on b
    equal "$(gb rev-parse HEAD)$(gb status --porcelain)" "$head M old"
}

test_a_commit_on_what_was_rewritten_needs_a_word_and_revives_nothing() { # slow
    on_feature
    put "$WA/two" amended && ga commit -q --amend -m two two && leave_a
    put "$WB/gone" "of b" && gb commit -qm of-b gone
    untouched "$WB" resume_on b
    says "has commits here that it lacks"
    on b work apply shop --merge
    says "kept as refs/ccsync/backup/"
    equal "$(gb rev-parse HEAD)" "$(ga rev-parse HEAD)"
    reads "$WB/two" amended && reads "$WB/gone" "of b"
}

test_a_merge_starts_from_the_last_shared_state_on_either_machine() {
    on_feature
    ga switch -qc next && sed -i s/shared/changed/ "$WA/three" && leave_a
    sed -i s/bottom/BOTTOM/ "$WB/three"
    untouched "$WB" resume_on b
    says "changes of its own, in three" && says "ccsync work apply shop --from a\` with --merge, --theirs"
    on b work apply shop --merge
    equal "$(gb branch --show-current) $(tr -d '\n' <"$WB/three")" "next changedthreeBOTTOM"
    sed -i s/three/middle/ "$WB/three" && leave_b
    sed -i s/changed/last/ "$WA/three"
    on a work apply shop --merge
    equal "$(tr -d '\n' <"$WA/three")" lastmiddleBOTTOM
}

test_theirs_takes_the_other_side_after_a_backup() {
    on_feature
    put "$WA/three" "of a" && leave_a
    put "$WB/one" committed && commit "$WB" mine && put "$WB/three" PLUM
    local before && before=$(state_of "$WB")
    exits 2 b work apply shop --theirs --merge
    on b work apply shop --theirs
    says "The changes here to three went to the backup" && says refs/ccsync/backup/
    alike
    grep -rq PLUM "$B/.ccsync/backups"
    on b undo
    equal "$(state_of "$WB")" "$before"
}

test_a_session_gets_its_own_branch_after_the_sender_has_moved_on() {
    two_checkouts
    ga switch -qc feature && put "$WA/one" first && commit "$WA" one && put "$WA/two" unfinished && leave_a
    local feature && feature=$(state_of "$WA")
    ga stash -q && ga switch -qc other main && put "$WA/three" other && turn a "$WA" "$S2" other && on a sync
    resume_on b
    equal "$(state_of "$WB")" "$feature"
    says "a has since left this branch" && says "1 stash"
    # The first session's unfinished work is in the checkout, so the second gets a worktree.
    put "$WB/two" finished && feature=$(state_of "$WB")
    on b resume "$S2"
    says "claude in $B/My Apps/shop-other"
    alike "$B/My Apps/shop-other"
    equal "$(state_of "$WB")" "$feature"
    leave_b && resume_on a
    reads "$WA/three" other && reads "$A/code/shop-feature/two" finished
    on a sync && on a work --json
    json "[r['checkout'] for r in j if r['machine'] == 'a' and r['branch'] == 'feature']" "['shop/shop-feature']"
}

test_sessions_take_turns_in_a_clean_checkout() { # slow
    two_checkouts
    ga switch -qc feature && put "$WA/one" edit && leave_a
    commit "$WA" "after the turn" && ga switch -qc other main && put "$WA/two" other && commit "$WA" other
    turn a "$WA" "$S2" other && on a sync
    local _
    for _ in 1 2; do
        on b resume "$S2" && alike
        resume_on b
        equal "$(gb branch --show-current) $(gb rev-parse HEAD)$(gb status --porcelain)" "feature $(ga rev-parse feature)"
    done
    ga branch -qD feature && on a sync && on a work --json
    json "[r['branch'] for r in j if r['machine'] == 'a']" "['other']"
}

test_a_turn_that_is_sent_after_a_switch_keeps_its_branch() { # slow
    two_checkouts
    ga switch -qc feature && put "$WA/one" first && commit "$WA" one
    FIELDS='{"gitBranch": "feature"}' turn a "$WA" "$S1" more
    sleep 0.1 && ga switch -q main && on a sync
    resume_on b
    equal "$(gb rev-parse HEAD)" "$(ga rev-parse feature)"
    never_says "as a left it"
}

test_a_parked_branch_leaves_with_its_session() { # slow
    two_checkouts
    ga switch -qc feature && put "$WA/one" PLUM && leave_a
    ga stash -q && ga switch -q main && turn a "$WA" "$S2" other && on a sync
    vault_has PLUM work
    on a forget "$S1" --yes && on a sync
    if vault_has PLUM work; then fail "the parked work is still there"; fi
}

test_an_edit_that_was_committed_in_part_or_cleared_for_a_pull_is_whole_afterwards() { # slow
    two_checkouts
    sed -i 's/top/TOP/; s/bottom/BOTTOM/' "$WA/one" && sed -i s/top/TOP/ "$WA/two" && leave_a && resume_on b
    gb checkout -q . && sed -i s/top/TOP/ "$WB/one" && sed -i s/bottom/pulled/ "$WB/two" && commit "$WB" part
    sed -i s/bottom/BOTTOM/ "$WB/one"
    put "$WA/three" more && leave_a && resume_on b
    leave_b && resume_on a
    equal "$(cat "$WA"/{one,two} | tr -d '\n')" TOPoneBOTTOMTOPtwopulled
}

test_an_edit_that_another_branch_lacks_is_named_as_it_goes() { # slow
    two_checkouts
    ga switch -qc other && put "$WA/one" other && commit "$WA" other && ga switch -q main
    sed -i s/top/TOP/ "$WA/one" && leave_a && resume_on b
    ga checkout -qf other && leave_a && resume_on b
    says "no longer has the changes to one"
}

test_no_merge_commit_revives_what_was_rewritten() { # slow
    on_feature
    teammate_pushes theirs.py && gb pull -q --rebase --autostash origin main
    ga stash -q && ga reset -q --hard HEAD~ && ga commit -q --amend -m reworded && ga stash pop -q && leave_a
    untouched "$WB" resume_on b
    says --theirs
    on b work apply shop --theirs
    ga reset -q HEAD~ && leave_a
    put "$WB/gone" "of b" && gb commit -qm of-b gone
    untouched "$WB" resume_on b
}

test_an_ignored_sessions_commits_are_neither_parked_nor_named() { # slow
    two_checkouts
    ga switch -qc feature && leave_a
    put "$WA/one" PLUM && commit "$WA" private && ga branch PLUM-name && turn a "$WA" "$S2" private && on a ignore "$S2"
    ga switch -q main && turn a "$WA" "$S3" public && on a sync
    on b work --from a --json
    json "[(row['branch'], row['commits'], row['stays']) for row in j]" "[('main', 0, {})]"
    ga switch -q feature && leave_a && ga commit -q --amend -m again && leave_a
    in_no_object PLUM
}

test_work_that_an_arrival_displaced_comes_back_on_its_own_machine() { # slow
    two_checkouts
    ga switch -qc feature && put "$WA/one" unfinished && leave_a && resume_on b && leave_b && resume_on a
    ga stash -q && ga switch -q main && turn a "$WA" "$S2" other && on a sync
    on b resume "$S2" && alike && on b sync
    resume_on b
    equal "$(gb branch --show-current) $(cat "$WB/one")" "feature unfinished"
}

test_a_session_follows_its_changes_to_a_new_branch() { # slow
    two_checkouts
    put "$WA/one" edit && leave_a && resume_on b
    ga switch -qc feature && commit "$WA" "by hand" && on a sync
    resume_on b
    alike
}

test_a_sessions_reset_stands_against_a_stale_machine_that_has_only_edited() { # slow
    on_feature
    ga reset -q --hard HEAD~ && leave_a
    local head && head=$(ga rev-parse HEAD)
    put "$WB/old" "of b" && turn b "$WB" "$S2" other && on b sync
    on a resume "$S2"
    equal "$(ga rev-parse HEAD) $(cat "$WA/old")" "$head of b"
}

test_the_same_rebase_on_both_machines_needs_no_merge() { # slow
    on_feature
    teammate_pushes theirs.py
    GIT_COMMITTER_DATE="2020-01-01 00:00" gb pull -q --rebase --autostash origin main
    ga pull -q --rebase --autostash origin main && put "$WA/old" more
    follows
}

test_a_teammates_conflicting_commit_has_not_taken_an_edit_in() { # slow
    two_checkouts
    sed -i s/top/TOP/ "$WA/one" && leave_a && resume_on b
    teammate_pushes one && gb checkout -q . && gb pull -q
    put "$WA/two" more && leave_a
    untouched "$WB" resume_on b
    says "changes of its own, in one"
}

test_the_same_files_in_other_commits_cost_no_commit() { # slow
    on_feature
    commit "$WA" wip && leave_a && commit "$WB" careful
    local careful && careful=$(gb rev-parse HEAD)
    resume_on b
    has_commit "$WB" "$careful"
}

test_an_ignored_sessions_commit_stays_through_a_merge_and_a_rebase() { # slow
    two_checkouts
    ga worktree add -q -b side "$A/side" && put "$A/side/one" PLUM && commit "$A/side" private
    turn a "$A/side" "$S2" private && on a ignore "$S2"
    ga merge -q side && leave_a
    ga reset -q --hard origin/main && leave_a
    put "$WA/two" public && commit "$WA" public && turn a "$A/side" "$S2" more && leave_a
    says "work shop: main, 1 unpushed commit"
    ga worktree remove "$A/side" && ga rebase -q main side && leave_a
    in_no_object PLUM
}

test_ignoring_a_session_leaves_what_was_parked() { # slow
    two_checkouts
    ga switch -qc feature && put "$WA/one" first && commit "$WA" one && put "$WA/two" unfinished && leave_a
    ga stash -q && ga switch -q main && on a sync
    turn a "$WA" "$S2" chat && on a ignore "$S2" && on a sync
    resume_on b
    reads "$WB/one" first && reads "$WB/two" unfinished
}

test_a_second_merge_keeps_what_the_other_side_has_only_staged() { # slow
    two_checkouts
    put "$WA/one" staged && ga add one && put "$WA/one" "of a" && leave_a
    printf '\0b' >"$WB/one" && commit "$WB" binary
    exits 3 b work apply shop --merge
    on b work apply shop --merge
    equal "$(gb show :one)" staged
}
