# shellcheck shell=bash source-path=SCRIPTDIR
# The work in a checkout travels with its conversation.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

# Git renews the date of an object that it is asked to write and already has.
files_in() { helper fingerprint "$1" | sed '/\.git\/objects/s/ [0-9]*$//'; }

test_there_and_back_twice() {
    two_checkouts
    busy_day
    put "$WA/.env" PLUM && put "$WA/build/out" PLUM
    put "$WA/.git/hooks/post-index-change" $'#!/bin/sh\ntouch hooked' && chmod +x "$WA/.git/hooks/post-index-change"
    local before round && before=$(files_in "$WA")
    leave_a
    says "work shop: feature, 2 unpushed commits, 8 changed files"
    equal "$(files_in "$WA")" "$before"
    rm "$WA/.git/hooks/post-index-change"
    untouched "$WB" on b sync
    on b work --json
    json "[(r['branch'], r['commits'], r['state']) for r in j if r['machine'] == 'a']" "[('feature', 2, 'ready')]"
    resume_on b
    says "is now as a left it"
    says "a has .env, which git ignores and which is missing here"
    says "package-lock.json changed with it"
    alike
    for round in 1 2; do
        put "$WB/two" "b $round" && commit "$WB" "b $round"
        put "$WB/src/b$round.py" new && rm -f "$WB/picture.bin"
        leave_b
        resume_on a
        says "is now as b left it"
        alike
        put "$WA/src/b$round.py" "a $round"
        leave_a
        put "$WA/three" "a $round"
        leave_a
        resume_on b
        alike
    done
    reads "$WA/.env" PLUM
    in_no_object PLUM
    carry a b
    at_rest a b
}

test_the_start_hook_brings_it_and_undo_takes_it_back() {
    two_checkouts
    on b config start-budget 50
    busy_day
    echo '{"type":"call-started","name":"mcp__tracker__find"}' >>"$(transcript a "$WA" "$S1")"
    leave_a
    local before && before=$(state_of "$WB")
    fire b SessionStart source=resume "session_id=$S1" "cwd=$WB"
    json "'is now as a left it' in j['systemMessage']" True
    json "'is now as a left it' in j['hookSpecificOutput']['additionalContext']" True
    says "MCP servers that are not here: tracker"
    alike
    fire b SessionEnd "session_id=$S1" && worker_ends b
    on b undo
    equal "$(state_of "$WB")$(gb branch --list feature)" "$before"
    untouched "$WB" resume_on b
    on b work apply shop
    alike
}

test_a_prompt_is_held_once_while_the_work_is_on_its_way() { # slow
    two_checkouts
    on b config start-budget 0
    busy_day && leave_a
    close_gate
    fire b SessionStart source=resume "session_id=$S1" "cwd=$WB"
    fire b UserPromptSubmit "session_id=$S1" prompt=go
    json "j['decision']" block
    open_gate && worker_ends b
    edit "$B/.ccsync/open/$S1.json" "j.update(alert=None, unseen=None)"
    fire b UserPromptSubmit "session_id=$S1" prompt=go
    says "is now as a left it"
    alike
    put "$WA/three" later && leave_a
    rm "$SANDBOX/gate-open"
    fire b SessionStart source=resume "session_id=$S1" "cwd=$WB"
    fire b UserPromptSubmit "session_id=$S1" prompt=go
    fire b UserPromptSubmit "session_id=$S1" prompt=go
    says "may not be as the other machine left them"
    open_gate && worker_ends b
    lacks "$WB/three" later
}

test_both_sides_dirty_changes_nothing_until_it_is_merged() {
    two_checkouts
    sed -i s/top/TOP/ "$WA/one" && put "$WA/two" of-a && put "$WA/fresh" of-a
    sed -i s/bottom/BOTTOM/ "$WB/one" && put "$WB/two" $'of-b\r' && put "$WB/own" of-b && gb add two
    leave_a
    local before && before=$(state_of "$WB")
    untouched "$WB" resume_on b
    says "changes of its own, in one, two"
    says "ccsync work apply shop --from a"
    untouched "$WB" exits 3 b work apply shop
    untouched "$WB" on b work diff shop
    says "+of-a"
    untouched "$WB" on b work apply shop --worktree "$B/side"
    diff <(state_of "$WA" | grep -v branch.head) <(state_of "$B/side" | grep -v branch.head)
    exits 3 b work apply shop --merge
    says "Both sides changed two"
    has "$WB/two" "<<<<<<< b" && has "$WB/one" TOP && has "$WB/one" BOTTOM && exists "$WB/fresh" && exists "$WB/own"
    on b undo
    equal "$(state_of "$WB")" "$before"
}

test_a_base_that_is_missing_is_fetched_and_a_loose_commit_here_is_kept() {
    two_checkouts
    put "$WA/one" pushed && commit "$WA" second && ga push -q
    put "$WA/two" edit && leave_a
    mv "$PROJECT" "$PROJECT.away"
    untouched "$WB" resume_on b
    says "could not be fetched"
    mv "$PROJECT.away" "$PROJECT"
    resume_on b
    alike
    commit "$WB" mine && leave_b && resume_on a
    ga commit -q --amend -m reworded && leave_a
    gb switch -q --detach && put "$WB/three" loose && commit "$WB" loose
    untouched "$WB" resume_on b
    says "at a commit that no branch has"
}

test_work_that_was_committed_or_thrown_away_does_not_come_back() {
    two_checkouts
    put "$WA/one" edit && put "$WA/fresh" new && leave_a
    resume_on b
    gb checkout -q . && gb clean -qf
    untouched "$WB" resume_on b
    leave_b
    resume_on a
    absent "$WA/fresh" && alike
    put "$WA/two" edit && leave_a
    commit "$WA" second && ga push -q && gb pull -q
    untouched "$WB" resume_on b
    never_says NOT
    put "$WA/three" edit && leave_a
    ga checkout -q . && on a sync
    untouched "$WB" resume_on b
}

test_a_secret_is_withheld_and_named_and_never_masked() {
    two_checkouts
    local token=ghp_$RANDOM"aBcDeFgHiJkLmNoPqRsTuVwXyZ0123456789"
    put "$WA/config.py" "t = '$token'" && put "$WA/one" fine
    leave_a
    says "config.py (it holds a secret)"
    resume_on b
    says "This stayed on a: config.py (it holds a secret)"
    reads "$WB/one" fine && absent "$WB/config.py"
    put "$WB/one" finer && leave_b && resume_on a
    has "$WA/config.py" "$token" && reads "$WA/one" finer
    commit "$WA" oops && leave_a
    untouched "$WB" resume_on b
    says "commit $(ga rev-parse --short=8 HEAD): config.py (it holds a secret)"
    in_no_object "$token"
}

test_ignored_files_are_never_sent_overwritten_or_deleted() {
    two_checkouts
    put "$WA/.env" PLUM && put "$WA/notes" mine && leave_a
    resume_on b
    echo notes >>"$WB/.gitignore" && leave_b && resume_on a
    reads "$WA/notes" mine
    put "$WA/.gitignore" notes && leave_a
    says ".env (untracked, and named like a credential)"
    put "$WB/.env" PLUM-of-b && resume_on b && leave_b
    reads "$WB/.env" PLUM-of-b
    in_no_object PLUM
    put "$WA/.env" public && on a sync && on a work allow "$WA/.env" && leave_a
    untouched "$WB" resume_on b
    says ".env would replace something that is ignored here or does not travel"
}

test_ignoring_forgetting_pruning_and_purging_cover_work() { # slow
    two_checkouts
    put "$WA/one" PLUM && turn a "$WA" "$S2" private && on a ignore "$S2"
    leave_a
    says "it may be private"
    untouched "$WB" resume_on b
    says "It stays on a"
    ga checkout -q . && on a sync
    put "$WA/one" ACME-1 && put "$WA/client/x" PLUM && on a ignore --project "$WA/client" && leave_a
    resume_on b
    reads "$WB/one" ACME-1
    in_no_object PLUM client/
    on a mask add 'ACME-\d' && on a purge --yes
    git -C "$VAULT" grep -q ACME-1 HEAD -- work && fail "the purge left it"
    put "$WA/two" WORDS && leave_a
    on b forget "$S1" --yes && carry a b
    equal "$(git -C "$VAULT" ls-tree -r HEAD work)" ""
    turn a "$WA" "$S3" later && on a work allow shop && on a sync
    git -C "$VAULT" grep -q WORDS HEAD -- work
    turn a "$WA" "$S3" last && helper age "$(transcript a "$WA" "$S3")" 9 && on a sync
    on b prune --older-than 5 --yes && carry a b
    equal "$(git -C "$VAULT" ls-tree -r HEAD work)" ""
}

test_it_waits_for_another_session_and_for_git() { # slow
    two_checkouts
    put "$WA/one" edit && leave_a
    turn b "$WB" "$S2" other && put "$CB/sessions/$$.json" "{\"pid\": $$, \"sessionId\": \"$S2\"}"
    untouched "$WB" resume_on b
    says "Another session, 22222222, is at work"
    rm "$CB/sessions/$$.json" && touch "$WB/.git/index.lock"
    untouched "$WB" resume_on b
    says "in the middle of something"
    rm "$WB/.git/index.lock"
    commit "$WA" one && ga switch -qc other HEAD~ && put "$WA/one" clash && commit "$WA" two
    ga merge -q main >/dev/null && fail "no conflict"
    leave_a
    untouched "$WB" resume_on b
    says "in the middle of a merge or rebase"
    ga merge --abort && turn a "$WA" "$S3" "on other" && ga switch -q main && turn a "$WA" "$S1" "on main"
    on a sync && ga switch -q other && on a sync
    resume_on b
    equal "$(gb rev-parse HEAD)" "$(ga rev-parse main)"
    says "a has since left this branch"
}

test_a_project_that_is_not_here_is_cloned_with_its_worktree() {
    project_on_a
    local tree=$WA/.claude/worktrees/fix
    ga worktree add -q "$tree" -b worktree-fix && put "$tree/one" fixed && turn a "$tree" "$S2" fix
    busy_day
    machines a b c
    resume_on b
    says "ccsync resume 11111111 --clone PATH"
    put "$B/claude-sessions/shop/draft.md" made-here
    resume_on b --clone "$WB"
    says "claude in $WB" && says "still in $B/claude-sessions/shop"
    on b resume "$S2"
    says "claude in $WB/.claude/worktrees/fix"
    alike && WA=$tree alike "$WB/.claude/worktrees/fix"
    env -i HOME="$C" PATH="$PATH" "$PYTHON" "$HERE/helper.py" terminal y "$PYTHON" "$PROGRAM" resume "$S1"
    reads "$C/code/shop/one" committed
}

test_no_remote_and_no_commit_yet() { # slow
    project_on_a
    rm -rf "$WA/.git" && git init -q "$WA" && ga add . && put "$WA/notes.md" untracked
    machines a b
    resume_on b --clone "$WB"
    alike
    commit "$WB" first && put "$WB/two" more && leave_b && resume_on a
    alike
}

test_a_changed_origin_is_followed() { # slow
    two_checkouts
    on a sync
    cp -r "$PROJECT" "$SANDBOX/moved.git" && ga remote set-url origin "$SANDBOX/moved.git"
    leave_a
    git clone -q "$SANDBOX/moved.git" "$C/elsewhere" && started_in c "$C/elsewhere"
    machines c
    exists "$(transcript c "$C/elsewhere" "$S1")"
}

test_each_machine_gets_its_own_line_ends() { # slow
    project_on_a
    git clone -q -c core.autocrlf=true "$PROJECT" "$WB" && started_in b "$WB"
    machines a b
    put "$WA/one" edit && put "$WA/.gitattributes" '*.sh text eol=lf' && put "$WA/new.sh" script && leave_a
    resume_on b
    never_says differently
    reads "$WB/one" $'edit\r' && reads "$WB/new.sh" script
    put "$WB/two" $'back\r' && leave_b && resume_on a
    reads "$WA/two" back && reads "$WA/one" edit
}

test_what_cannot_travel_is_named() { # slow
    two_checkouts
    ga -c protocol.file.allow=always submodule -q add "$PROJECT" vendor && commit "$WA" vendor && ga push -q
    put "$WA/vendor/one" inside && git init -q "$WA/nested" && put "$WA/nested/x" x
    put "$WA/.gitattributes" '*.psd filter=lfs' && put "$WA/art.psd" art
    head -c 11000000 /dev/zero >"$WA/large" && put "$WA/small" small
    mkdir "$WA/many" && touch "$WA"/many/{1..1001}
    on a work allow "$WA/art.psd" "$WA/large"
    leave_a && resume_on b
    says "art.psd (kept by LFS or another filter); large, many/ (over the limits); nested/, vendor (a submodule"
    says ".gitmodules changed with it"
    reads "$WB/small" small
    on a config work-file-mb 20 && leave_a && resume_on b
    exists "$WB/large"
}

test_sparse_and_shallow_checkouts() { # slow
    project_on_a
    git clone -q --depth 1 --sparse "file://$PROJECT" "$WB" && gb remote set-url origin "$PROJECT" && started_in b "$WB"
    machines a b
    put "$WA/src/deep.py" committed && commit "$WA" second && put "$WA/one" edit && leave_a
    resume_on b
    equal "$(gb status --porcelain)$(gb log -1 --format=%s)" " M onesecond"
    absent "$WB/src"
    put "$WB/two" back && leave_b && resume_on a
    reads "$WA/two" back && reads "$WA/src/deep.py" committed
    put "$WA/src/deep.py" edit && leave_a
    untouched "$WB" resume_on b
    says "overlook src/deep.py"
}

test_a_file_and_a_folder_change_places() { # slow
    two_checkouts
    rm -r "$WA/one" "$WA/src" && put "$WA/one/inner.py" inner && put "$WA/src" file && leave_a
    resume_on b
    alike
    rm -r "$WB/one" "$WB/src" && ln -s two "$WB/one" && put "$WB/src/x.py" x && leave_b && resume_on a
    alike
}

test_a_host_and_a_container_share_one_checkout() { # slow
    two_checkouts
    put "$WA/one" edit && leave_a
    turn c "$WA" "$S2" inside && machines c
    resume_on b
    put "$WB/one" onward && leave_b
    resume_on c
    reads "$WA/one" onward
    resume_on a
    never_says NOT
    alike
}

forge() { # NAME: a's snapshot has its file "fresh" under that name
    edit_vault helper edit "$(git -C "$VAULT" ls-tree -r --name-only HEAD work/shop/a | grep snapshot)" \
        "j['changes'] = {'$1': list(j['changes'].values())[0]}"
}

test_a_snapshot_cannot_name_what_is_outside_a_checkouts_files() {
    two_checkouts
    put "$WA/fresh" planted && leave_a
    mkdir "$B/outside" && ln -s "$B/outside" "$WB/build" && echo /build >>"$WB/.git/info/exclude"
    local name
    for name in ../x .git/hooks/x .GIT./hooks/x build/x; do
        forge "$name"
        untouched "$WB" resume_on b
        says "$name"
    done
    equal "$(grep -rl planted "$B" | grep -v /.ccsync/ || true)" ""
}

test_a_kill_at_every_step_of_applying_is_finished() { # slow
    two_checkouts
    put "$WA/three" early && put "$WA/early" early && leave_a && resume_on b
    rm "$WA/early" && busy_day && leave_a && on b sync
    cp -a "$B" "$SANDBOX/saved"
    local step=0 status=137
    while ((status == 137)); do
        rm -rf "$B" && cp -a "$SANDBOX/saved" "$B"
        status=0
        env -i HOME="$B" PATH="$PATH" PYTHONPYCACHEPREFIX="$PYTHONPYCACHEPREFIX" \
            "$PYTHON" -S "$HERE/dying.py" $((step++)) work apply shop || status=$?
        on b work apply shop
        alike
    done
    equal "$status" 0
    below 20 "$step"
}

test_a_machine_of_the_first_release_is_told_once_and_sends_nothing() {
    two_checkouts
    on a config work off && on a sync
    equal "$(git -C "$VAULT" ls-tree HEAD work/shop/a)" ""
    edit "$A/.ccsync/config.json" "del j['work']"
    put "$WA/one" PLUM && leave_a
    says "ccsync config work on"
    at_rest a
    never_says Note
    in_no_object PLUM
    on a config work on && on a sync
    resume_on b
    alike
}

test_the_first_release_keeps_syncing_beside_it() { # slow
    two_checkouts
    busy_day && leave_a
    as_first_release init c "$URL"
    turn c "$C/claude-sessions/shop" "$S2" "from 1.0.0"
    as_first_release on c sync
    as_first_release on c purge --yes
    as_first_release on c doctor
    resume_on b
    alike
    equal "$(copies b "$S2")" 1
    as_first_release on c forget "$S1" --yes
    carry a b
    equal "$(git -C "$VAULT" ls-tree -r HEAD work)" ""
    on c sync
    says "ccsync config work on"
    at_rest c
}
