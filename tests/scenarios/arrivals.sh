# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2119
# An arrival costs no edit, and what it says is true.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

clone_again() { rm -rf "$1" && git clone -q "$PROJECT" "$1"; }
pushed_and_edited() { put "$WA/two" pushed && commit "$WA" second && ga push -q && put "$WA/one" of-a && leave_a; }
during_fetch() { gb config remote.origin.uploadpack "$1; git-upload-pack"; } # COMMAND

killed_once() { # FILE WORDS...: b's command dies at the first step after which the file is a's
    local step=0
    cp -a "$B" "$SANDBOX/saved"
    until cmp -s "$WA/$1" "$WB/$1"; do
        rm -rf "$B" && cp -a "$SANDBOX/saved" "$B"
        env -i HOME="$B" PATH="$PATH" PYTHONPYCACHEPREFIX="$PYTHONPYCACHEPREFIX" \
            "$PYTHON" -S "$HERE/dying.py" $((step++)) "${@:2}" && fail "it was not killed"
    done
    rm -rf "$SANDBOX/saved"
}
half_arrived() {
    two_checkouts
    put "$WA/one" of-a && put "$WA/two" of-a && leave_a && on b sync
    killed_once one work apply shop
    lacks "$WB/two" of-a
}

test_a_file_that_is_saved_during_the_fetch_stays() {
    two_checkouts && pushed_and_edited
    during_fetch "echo PRECIOUS >'$WB/one'"
    resume_on b
    reads "$WB/one" PRECIOUS
    says "nothing was changed" && says "These files differ: one, two."
}

test_no_work_arrives_once_the_user_has_gone_on() { # slow
    two_checkouts && pushed_and_edited
    on b config start-budget 0 && on b pull
    during_fetch "touch '$SANDBOX/fetching'; until test -e '$SANDBOX/go'; do sleep 0.1; done"
    local before && before=$(state_of "$WB")
    fire b SessionStart source=resume "session_id=$S1" "cwd=$WB"
    eventually test -e "$SANDBOX/fetching"
    fire b UserPromptSubmit "session_id=$S1" prompt=go
    is_held
    fire b UserPromptSubmit "session_id=$S1" prompt=go
    says "may not be as the other machine left them"
    fire b Stop "session_id=$S1"
    touch "$SANDBOX/go" && worker_ends b
    equal "$(state_of "$WB")" "$before"
    fire b UserPromptSubmit "session_id=$S1" prompt=next
    json "'These files differ: one, two.' in j['hookSpecificOutput']['additionalContext']" True
    json "'went on before' in j['systemMessage']" True
}

test_finishing_after_a_kill_keeps_what_was_staged_since() { # slow
    half_arrived
    put "$WB/three" STAGED && gb add three && put "$WB/three" later
    on b status
    says "was cut short"
    resume_on b
    says "has arrived" && says "These files differ: three."
    equal "$(gb show :three) $(cat "$WB/three" "$WB/two")" $'STAGED later\nof-a'
    on b undo
    equal "$(gb status --porcelain) $(gb show :three)" "MM three STAGED"
}

test_a_file_that_was_edited_after_a_kill_is_named_and_costs_the_other_side_nothing() { # slow
    half_arrived
    put "$WB/two" of-b
    resume_on b
    says "was cut short" && says "These files differ: one, two." && never_says "nothing was changed"
    reads "$WB/two" of-b
    leave_b
    untouched "$WA" resume_on a
    says "changes of its own"
}

test_undo_needs_no_finishing_and_a_half_arrival_stops_no_sending() { # slow
    half_arrived
    put "$WB/own" of-b && on b undo
    equal "$(gb status --porcelain)" "?? own"
    leave_b
    says "1 changed file"
}

test_an_undo_is_not_read_as_throwing_the_work_away() {
    two_checkouts
    put "$WA/fresh" new && leave_a && resume_on b && leave_b && resume_on a
    on b undo && leave_b
    untouched "$WA" resume_on a
}

test_a_merge_keeps_what_either_side_has_only_staged() {
    two_checkouts
    local name
    for name in one two; do put "$WA/$name" "staged on a" && ga add $name && ga show "HEAD:$name" >"$WA/$name"; done
    put "$WB/two" "staged on b" && gb add two && gb show HEAD:two >"$WB/two"
    leave_a
    exits 3 b work apply shop --merge
    equal "$(gb show :one :two)" $'staged on a\nstaged on b'
    reads "$(sed -n 's/^A version of two from a .* kept in \(.*\)\.$/\1/p' "$OUT")" "staged on a"
}

test_a_fresh_clone_has_thrown_nothing_away() {
    two_checkouts
    put "$WA/one" edit && put "$WA/fresh" new && leave_a && resume_on b
    clone_again "$WB" && leave_b
    untouched "$WA" resume_on a
    leave_a && resume_on b
    alike
    put "$WB/two" more && leave_b
    clone_again "$WB" && on b sync
    resume_on b
    reads "$WB/two" more && reads "$WB/fresh" new
    leave_b && leave_b
    equal "$(git -C "$VAULT" ls-tree HEAD work/shop/b/ | wc -l)" 1
}

test_a_machine_that_is_set_up_afresh_gets_its_own_work_back() { # slow
    two_checkouts
    put "$WA/fresh" new && leave_a
    rm -rf "$A/.ccsync" && clone_again "$WA" && init a "$URL"
    resume_on a
    reads "$WA/fresh" new
}

test_a_copied_checkout_keeps_its_past() {
    two_checkouts
    put "$WA/one" edit && leave_a && resume_on b
    put "$WB/one" more && leave_b
    cp -r "$WA" "$WA.new" && rm -rf "$WA" && mv "$WA.new" "$WA"
    resume_on a
    alike
}

test_a_read_only_folder_changes_nothing() {
    two_checkouts
    put "$WA/one" edit && rm "$WA/two" && put "$WA/src/deep.py" edit && leave_a
    chmod 555 "$WB/src"
    untouched "$WB" as_a_user resume_on b
    says "The folder src is read-only here" && says "nothing was changed"
    chmod 755 "$WB/src"
    resume_on b
    alike
}

test_what_cannot_be_read_holds_back_nothing_and_is_no_deletion() {
    two_checkouts
    put "$WA/one" monday && put "$WA/notes/plan.md" mine && put "$WA/src/deep.py" monday && put "$WA/two" monday
    leave_a && resume_on b
    put "$WA/one" tuesday && put "$WA/docker.md" x && chmod 0 "$WA/docker.md" "$WA/notes" "$WA/src" "$WA/two"
    as_a_user leave_a
    resume_on b
    never_says "left it" && says "This stayed on a: docker.md, notes/, src/, src/deep.py, two (it cannot be read)"
    equal "$(cat "$WB"/{one,two,notes/plan.md,src/deep.py} | xargs)" "tuesday monday mine monday"
    chmod 755 "$WA/notes" "$WA/src"
}

test_a_turn_without_its_snapshot_says_so_until_that_follows() {
    two_checkouts
    put "$WA/one" monday && leave_a
    put "$WA/one" tuesday && turn a "$WA" "$S1" tuesday && turn a "$WA" "$S2" other && on a push session
    resume_on b
    never_says "left it" && says "No snapshot came with the last turn on a"
    on b work apply shop
    says "No snapshot came"
    on b resume "$S2"
    says "No work came with this session's last turn"
    on a sync
    resume_on b
    says "is now as a left it" && reads "$WB/one" tuesday
    put "$WA/two" "by hand" && on a sync && resume_on b
    says "Changed after this session's last turn: two."
}

test_work_comes_behind_many_sessions_and_with_a_late_turn() {
    project_on_a
    git clone -q "$PROJECT" "$WB" && started_in b "$WB"
    put "$WA/one" edit && helper age "$(transcript a "$WA" "$S1")" 20
    machines a b
    local number
    for number in {10..45}; do turn a "$WA" "${S2%??}$number" script; done
    on a sync
    resume_on b
    says "is now as a left it"
    on b forget "$S1" --yes
    equal "$(git -C "$VAULT" ls-tree HEAD work/shop/a)" ""
}

test_a_resume_where_it_was_left_names_what_has_changed_since() {
    two_checkouts
    put "$WA/one" edit && leave_a
    commit "$WA" second && resume_on a
    never_says Changed
    put "$WA/two" later && on a sync
    untouched "$WA" resume_on a
    says "Changed after this session's last turn: two."
}

# The machine b has a commit and a note, and is gone. A's checkout has had neither.
work_of_a_lost_machine() { # WHAT THE COMMIT HOLDS
    two_checkouts
    put "$WB/feature" "$1" && commit "$WB" feature && put "$WB/later" KEPT && commit "$WB" later
    put "$WB/notes" "staging k3vq9zxa77" && turn b "$WB" "$S2" aside && leave_b
    rm -rf "$B"
}

test_forget_purge_and_prune_set_a_lost_machines_work_aside() { # slow
    work_of_a_lost_machine ONLYCOPY
    on a sync && cp -a "$A" "$A.saved" && cp -a "$VAULT" "$VAULT.saved"
    on a forget "$S2" --yes
    says "it is set aside in"
    on a purge --yes
    git -C "$VAULT" gc -q --prune=now && in_no_object ONLYCOPY
    on a work
    says "b (set aside as"
    on a work apply shop --from b
    equal "$(ga log -2 --format=%s | xargs) $(cat "$WA/feature")" "later feature ONLYCOPY"
    rm -rf "$A" "$VAULT" && mv "$A.saved" "$A" && mv "$VAULT.saved" "$VAULT"
    turn a "$WA" "$S1" last && turn a "$WA" "$S2" last
    helper age "$(transcript a "$WA" "$S1")" 9 && helper age "$(transcript a "$WA" "$S2")" 9
    on a prune --older-than 5 --yes
    says "This work of b may exist nowhere else"
}

test_redact_sets_the_rest_aside_without_the_value() { # slow
    work_of_a_lost_machine "ONLYCOPY k3vq9zxa77"
    on a redact --yes <<<k3vq9zxa77
    says "it is set aside in"
    git -C "$VAULT" gc -q --prune=now && in_no_object k3vq9zxa77
    equal "$(grep -rl k3vq9zxa77 "$A" || true)" ""
    on a work apply shop --from b
    says "Stars stand in it"
    equal "$(ga log -2 --format=%s | xargs) $(cat "$WA/feature" "$WA/later" | xargs)" "later feature ONLYCOPY ********** KEPT"
    ga fsck --no-dangling
}

test_undoing_the_work_of_a_container_that_is_gone_sets_it_aside() { # slow
    project_on_a && machines a
    git clone -q "$PROJECT" "$WB" && started_in b "$WB" && on b init "$URL" --ephemeral --no-hooks
    put "$WB/feature" ONLYCOPY && leave_b && rm -rf "$B"
    resume_on a && on a sync && turn a "$WA" "$S2" other && on a sync
    equal "$(git -C "$VAULT" ls-tree --name-only HEAD work/shop/)" work/shop/a
    resume_on a
    never_says "No work came"
    on a undo
    says "it is set aside in"
    absent "$WA/feature" && on a sync
    on a work apply shop --from "$(basename "$A"/.ccsync/set-aside/work/shop/*/*)"
    reads "$WA/feature" ONLYCOPY
}

test_an_arrival_of_the_last_release_can_be_undone_and_its_snapshot_arrives() { # slow
    project_on_a
    git clone -q "$PROJECT" "$WB" && started_in b "$WB"
    as_release 41e1660 machines a b
    local before && before=$(state_of "$WB")
    busy_day && as_release 41e1660 leave_a && as_release 41e1660 resume_on b
    on b undo
    equal "$(state_of "$WB")" "$before"
    put "$WA/three" more && as_release 41e1660 leave_a
    resume_on b
    says "No snapshot came" && alike
    on a sync && on b work apply shop
    says "is as a left it"
    equal "$(git -C "$VAULT" ls-tree HEAD work/shop/a/ | wc -l)" 1
    put "$WB/three" back && leave_b && as_release 41e1660 resume_on a
    alike
}

test_undo_spares_a_file_that_git_no_longer_looks_at() {
    two_checkouts
    put "$WA/one" of-a && leave_a && resume_on b
    gb rm -qf --cached one && echo one >>"$WB/.git/info/exclude" && put "$WB/one" PRECIOUS
    exits 3 b undo
    reads "$WB/one" PRECIOUS
}

test_work_that_was_undone_twice_does_not_come_again_unasked() {
    two_checkouts
    put "$WA/one" first && leave_a && resume_on b
    put "$WA/one" second && leave_a && resume_on b
    on b undo && on b undo
    untouched "$WB" resume_on b
    says "was taken back" && says "These files differ: one."
}

test_forget_and_then_undo_keep_a_lost_machines_work() { # slow
    work_of_a_lost_machine ONLYCOPY
    resume_on a && on a forget "$S2" --yes && on a purge --yes
    turn a "$WA" "$S3" more && on a work allow shop && on a sync
    on a undo
    absent "$WA/feature"
    grep -rq ONLYCOPY "$A/.ccsync/set-aside"
}

test_a_fresh_clone_has_not_removed_its_worktrees() { # slow
    two_checkouts
    local tree=$WA/.claude/worktrees/fix
    ga worktree add -q "$tree" && put "$tree/loose" ONLYCOPY && turn a "$tree" "$S2" there && on a sync
    clone_again "$WA" && on a sync
    on a resume "$S2"
    reads "$tree/loose" ONLYCOPY
}

test_a_moved_checkout_still_knows_whose_edits_it_has() { # slow
    two_checkouts
    on a sync && put "$WA/one" PLUM
    cp -r "$WA" "$WA.new" && rm -rf "$WA" && mv "$WA.new" "$WA" && on a sync
    on a forget "$S1" --yes && turn a "$WA" "$S2" later && on a sync
    if git -C "$VAULT" grep -q PLUM HEAD; then fail "the forgotten session's edit was sent again"; fi
}

test_no_turn_file_keeps_a_name_in_a_folder_that_is_ignored_later() { # slow
    two_checkouts
    put "$WA/hr/PLUM.md" x && leave_a
    on a ignore --project "$WA/hr" && on a sync
    if git -C "$VAULT" grep -q PLUM HEAD; then fail "the name is still in the vault"; fi
}

test_an_upgrade_leaves_a_session_on_its_branch() { # slow
    project_on_a
    git clone -q "$PROJECT" "$WB" && started_in b "$WB"
    ga switch -qc feature && as_release 41e1660 machines a b
    ga switch -q main && put "$WA/one" unrelated && on a sync
    resume_on b
    equal "$(gb branch --show-current)$(gb status --porcelain)" feature
    never_says "as a left it"
}

test_a_checkout_that_has_gone_on_is_still_told_of_a_missing_snapshot() { # slow
    two_checkouts
    put "$WA/one" monday && leave_a && resume_on b && put "$WB/two" own
    put "$WA/one" tuesday && turn a "$WA" "$S1" tuesday && on a push session
    resume_on b
    says "No snapshot came"
}

test_a_turn_that_another_machine_sends_again_keeps_its_work() { # slow
    two_checkouts
    local earlier && earlier=$(tip)
    put "$WA/one" edit && leave_a && on b sync
    git -C "$VAULT" update-ref HEAD "$earlier" && on b sync
    resume_on b
    never_says "left it" && says "may"
    carry a b && resume_on b
    says "is now as a left it"
}

test_an_edit_that_git_is_told_to_overlook_is_named() {
    two_checkouts
    ga update-index --assume-unchanged one three && put "$WA/one" PLUM && leave_a
    gb update-index --skip-worktree two && put "$WB/two" own
    resume_on b
    says "does not travel: two (git is told to overlook it)." && says "This stayed on a: one (git is told"
    never_says "left it" && in_no_object PLUM
}

test_undo_after_a_redaction_writes_no_stars() { # slow
    two_checkouts
    put "$WA/one" of-a && leave_a && put "$WB/one" "host k3vq9zxa77"
    exits 3 b work apply shop --merge
    on b redact --yes <<<k3vq9zxa77
    on b undo
    reads "$WB/one" "host k3vq9zxa77"
}

test_a_clone_that_is_made_right_at_the_upgrade_is_fresh_too() { # slow
    project_on_a
    git clone -q "$PROJECT" "$WB" && started_in b "$WB"
    put "$WA/fresh" new && as_release 41e1660 machines a b && as_release 41e1660 resume_on b
    clone_again "$WB" && resume_on b
    alike
}

test_of_two_snapshots_of_one_path_the_later_is_taken_and_each_can_be_named() { # slow
    two_checkouts
    put "$WA/one" old && put "$WA/two" old && leave_a
    clone_again "$WA" && put "$WA/three" new && turn a "$WA" "$S2" new && on a sync
    on b work apply shop --from a
    alike
    on b undo && on b work --json
    on b work apply shop --from "$(helper json "$OUT" "[r['snapshot'] for r in j if 'one' in r['changed']][0]")"
    reads "$WB/one" old
}

test_work_that_is_set_aside_goes_once_its_checkout_is_heard_from() { # slow
    two_checkouts
    put "$WB/notes" "staging k3vq9zxa77" && leave_b
    on a redact --yes <<<k3vq9zxa77
    resume_on a
    says "Work of it is set aside here"
    carry b a
    if vault_has k3vq9zxa77 work; then fail "its machine has sent the value again"; fi
    equal "$(find "$A/.ccsync/set-aside" -type f)" ""
}

test_an_arrival_that_is_finished_after_a_kill_names_what_it_dropped() { # slow
    two_checkouts
    put "$WA/one" monday && leave_a && resume_on b
    ga checkout -q one && put "$WA/two" tuesday && leave_a && on b sync
    put "$SANDBOX/killing/git" "#!/bin/bash
[[ \" \$* \" != *' --refresh '* ]] || kill -9 \$PPID
exec '$(type -P git)' \"\$@\"" && chmod +x "$SANDBOX/killing/git"
    with PATH="$SANDBOX/killing:$PATH" -- exits 137 b work apply shop
    resume_on b
    says "no longer has the changes to one" && alike
}

test_undo_keeps_a_run_bit_that_was_set_since() { # slow
    two_checkouts
    put "$WA/run.sh" edited && leave_a && resume_on b
    chmod +x "$WB/run.sh"
    on b undo
    lacks "$WB/run.sh" edited
    [[ -x $WB/run.sh ]] || fail "the run bit is gone"
}

test_two_versions_of_one_file_that_stayed_behind_are_both_kept() { # slow
    two_checkouts
    git clone -q "$PROJECT" "$C/shop" && started_in c "$C/shop" && machines c
    put "$WA/one" "of a" && leave_a
    chmod 0 "$WA/one" && as_a_user leave_a && chmod 644 "$WA/one"
    resume_on b && put "$WB/one" "of b" && leave_b
    resume_on c && chmod 0 "$C/shop/one" && turn c "$C/shop" "$S1" more && as_a_user on c sync
    resume_on a && leave_a
    resume_on b
    reads "$WA/one" "of a" && reads "$WB/one" "of b"
}
