# shellcheck shell=bash source-path=SCRIPTDIR
# A checkout works after an arrival, in every form that git gives it, and the advice works where it is read.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

with_submodule() {
    local name
    for name in a b c; do put "$SANDBOX/$name/.gitconfig" $'[protocol "file"]\nallow = always'; done
    git config --global protocol.file.allow always
    two_checkouts
    git init -q "$SANDBOX/lib" && put lib/lib.py first && commit lib first
    ga submodule -q add "$SANDBOX/lib" vendor && commit "$WA" vendor
}
new_token() { echo "ghp_$("$PYTHON" -S -c 'import os; print(os.urandom(18).hex())')"; }

test_a_branch_arrives_with_its_upstream() {
    two_checkouts
    gb remote rename origin hub
    ga switch -qc feature && put "$WA/one" first && commit "$WA" one && leave_a && resume_on b
    ga push -qu origin feature && leave_a && resume_on b
    equal "$(gb rev-parse --abbrev-ref '@{upstream}')" hub/feature
    put "$WB/two" second && commit "$WB" two && gb push -q && gb pull -q
    equal "$(git -C "$PROJECT" rev-parse feature)" "$(gb rev-parse HEAD)"
}

test_a_submodule_comes_and_moves_with_its_commit() {
    with_submodule
    leave_a && resume_on b
    reads "$WB/vendor/lib.py" first
    put lib/lib.py second && commit lib second && git -C "$WA/vendor" pull -q && commit "$WA" bump
    leave_a && resume_on b
    says "is now as a left it"
    reads "$WB/vendor/lib.py" second
    on b undo
    reads "$WB/vendor/lib.py" first && equal "$(gb status --porcelain)" ""
    ga push -q && leave_a && machines c
    resume_on c --clone "$C/shop"
    reads "$C/shop/vendor/lib.py" second
}

test_changes_inside_a_submodule_travel_as_a_checkout_of_their_own() { # slow
    with_submodule
    ga push -q && gb pull -q
    put "$WA/vendor/lib.py" committed && commit "$WA/vendor" unpushed && commit "$WA" bump
    leave_a && resume_on b && alike
    put "$WA/vendor/lib.py" edited && uses a "$WA" "$S1" Edit "{\"file_path\": \"$WA/vendor/lib.py\"}"
    leave_a && never_says "stays on this machine"
    resume_on b
    never_says "stayed on a"
    alike && WA=$WA/vendor alike "$WB/vendor"
}

test_stashes_and_other_unpushed_branches_are_named() {
    two_checkouts
    ga switch -qc spike && put "$WA/one" spike && commit "$WA" spike && ga switch -q main && ga branch empty
    put "$WA/one" stashed && ga stash -q && put "$WA/two" edit
    leave_a && resume_on b
    says "This stays on a: 1 stash; the unpushed commits of spike."
    on a work
    says "1 stash; the unpushed commits of spike"
}

test_a_value_that_the_remote_has_holds_nothing_back() {
    two_checkouts
    local old new && old=$(new_token) new=$(new_token)
    put "$WA/compose.yml" $'image: 15\n'"TOKEN: $old" && commit "$WA" compose && ga push -q
    sed -i 1s/15/16/ "$WA/compose.yml" && commit "$WA" 16 && cp "$WA/compose.yml" "$WA/other.yml"
    leave_a && resume_on b && alike
    echo "MORE: $new" >>"$WA/compose.yml" && leave_a
    says "compose.yml (it holds a secret)"
    in_no_object "$new"
}

test_allow_lets_one_file_or_commit_go_and_no_later_secret() { # slow
    two_checkouts
    local first second third && first=$(new_token) second=$(new_token) third=$(new_token)
    put "$WA/fixture.py" "$first" && commit "$WA" fixture && put "$WA/sample.py" "$second" && leave_a
    (cd "$WA" && on a work allow "$(ga rev-parse --short HEAD)")
    resume_on b
    reads "$WB/fixture.py" "$first" && in_no_object "$second"
    on a work allow "$WA/sample.py" && resume_on b && alike
    put "$WB/one" back && leave_b && resume_on a && alike
    echo "$third" >>"$WA/sample.py" && leave_a
    in_no_object "$third"
}

test_an_origin_through_an_ssh_alias_or_insteadof_is_the_same_project() {
    project_on_a
    git clone -q "$PROJECT" "$WB" && git clone -q "$PROJECT" "$C/elsewhere"
    ga remote set-url origin git@first:ann/shop.git && put "$A/.ssh/config" $'Host first\n HostName git.example.invalid'
    gb remote set-url origin ssh://git@second/ann/shop && put "$B/.ssh/config" "Include hosts/*"
    put "$B/.ssh/hosts/work" $'Host other sec* # two\r\n  hostname=git.example.invalid\r'
    git -C "$C/elsewhere" remote set-url origin short:shop
    put "$C/.gitconfig" $'[url "https://git.example.invalid/ann/"]\ninsteadOf = short:'
    started_in b "$WB" && started_in c "$C/elsewhere"
    machines a b c
    exists "$(transcript b "$WB" "$S1")" && exists "$(transcript c "$C/elsewhere" "$S1")"
    vault_has '"remote":"git@git.example.invalid:ann/shop.git"' work
}

test_a_clone_keeps_the_object_format() { # slow
    project_on_a
    rm -rf "$WA/.git" && git init -q --object-format=sha256 "$WA" && commit "$WA" first && put "$WA/one" edit
    machines a b
    resume_on b --clone "$WB"
    alike
}

test_reftable_and_hooks_from_the_configuration() { # slow
    git init -q --ref-format=reftable probe 2>/dev/null || skip "this git has no reftable"
    git config --global init.defaultRefFormat reftable
    two_checkouts
    local event
    for event in post-index-change reference-transaction; do
        ga config "hook.mark-$event.event" $event && ga config "hook.mark-$event.command" "touch $SANDBOX/hooked; true"
    done
    ga switch -qc feature && put "$WA/one" first && commit "$WA" one && ga commit -q --amend -m two && put "$WA/two" edit
    rm "$SANDBOX/hooked" && leave_a && absent "$SANDBOX/hooked"
    gb switch -qc side && put "$WB/three" side && commit "$WB" side && gb switch -q main
    put "$WB/three" main && commit "$WB" main
    if gb cherry-pick side >/dev/null 2>&1; then fail "no conflict"; fi
    gb checkout -q HEAD three
    untouched "$WB" exits 3 b work apply shop
    says "in the middle of something"
    gb cherry-pick --abort
    resume_on b && alike
}

test_advice_works_where_it_is_read_and_an_idle_session_blocks_nothing() {
    two_checkouts
    on b config start-budget 50
    put "$WA/one" "of a" && put "$WB/one" "of b" && leave_a && on b sync
    fire b SessionStart source=resume "session_id=$S1" "cwd=$WB"
    says "/sync-work apply shop --from a" && never_says "ccsync work"
    # A second terminal, while that session waits.
    on b work apply shop --from a --theirs
    alike
    fire b UserPromptSubmit "session_id=$S1" prompt=go
    says "while this session waited, the work of a was put into $WB"
    put "$WA/one" later && on a sync
    untouched "$WB" exits 3 b work apply shop
    says "Another session, 11111111, is at work"
    fire b UserPromptSubmit "session_id=$S1" "cwd=$WB" "prompt=/sync-work apply shop --from a"
    alike
}
