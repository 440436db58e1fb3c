# shellcheck shell=bash source-path=SCRIPTDIR
# One text file, changed on two machines.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

NOTES_A=$A/.claude/CLAUDE.md NOTES_B=$B/.claude/CLAUDE.md
write() { put "$1" "$(printf '%s\n' "${@:2}")"; }
both_have() {
    on a sync
    equal "$(tr -d '\r' <"$NOTES_A")" "$(printf '%s\n' "$@")"
    cmp <(tr -d '\r' <"$NOTES_A") <(tr -d '\r' <"$NOTES_B")
    at_rest a b
}

test_changes_in_different_places_merge_by_themselves() {
    write "$NOTES_A" one two three
    machines a b
    write "$NOTES_A" ONE two three && on a sync
    printf 'one\r\ntwo\r\nthree\r\nfour\r\n' >"$NOTES_B"
    rm -r "$B/.ccsync/cache"
    on b sync
    says "merged with the version of a"
    both_have ONE two three four
}

test_an_edit_between_the_merge_and_its_push_loses_neither_side() {
    write "$NOTES_A" one two three
    machines a b
    write "$NOTES_A" ONE two three && on a sync
    write "$NOTES_B" one two THREE && on b pull
    echo four >>"$NOTES_B" && on b sync
    both_have ONE two THREE four
}

test_a_merge_keeps_a_secret_here_and_out_of_the_vault() {
    local token=ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8
    write "$NOTES_A" one two three
    machines a b
    write "$NOTES_A" ONE two three && on a sync
    write "$NOTES_B" one two "token $token" && on b sync
    equal "$(cat "$NOTES_B")" $'ONE\ntwo\n'"token $token"
    equal "$(git -C "$VAULT" log -p | grep -c $token || true)" 0
}

test_a_first_join_keeps_both_and_says_nothing_of_other_conflicts() {
    write "$NOTES_A" title "of a" end && put "$A/.claude/rules/other.md" a
    write "$NOTES_B" title "of b" end && put "$B/.claude/rules/other.md" b
    machines a
    init_exits 3 b "$URL" --id b --yes
    on b resolve CLAUDE.md --both
    never_says other.md
    on b resolve rules/other.md --theirs
    both_have title "of a" "of b" end
}

test_an_overlap_is_settled_in_the_editor() {
    write "$NOTES_A" one two three
    machines a b
    write "$NOTES_A" one "of a" three && on a sync
    write "$NOTES_B" one "of b" three && exits 3 b sync
    with EDITOR="sed -i s/three/typed/" -- exits 1 b resolve CLAUDE.md --edit
    has "$B"/.ccsync/backups/edited-* typed
    with EDITOR="sed -i '/^[<=>]/d; /of a/d; s/of b/joined/'" -- on b resolve CLAUDE.md --edit
    both_have one joined three
}

test_a_facts_date_is_no_overlap() {
    shared_session
    local fact_a=${FILE_A%/*}/memory/build.md fact_b=${FILE_B%/*}/memory/build.md
    fact() { write "$1" --- "name: build" metadata: "  modified: $2" --- "$3" middle "$4"; }
    fact "$fact_a" monday top bottom && on a sync && on b sync
    fact "$fact_a" tuesday TOP bottom && on a sync
    fact "$fact_b" friday top "see $SHOP_B/x" && on b sync && on a sync
    equal "$(tail -n 3 "$fact_a")" $'TOP\nmiddle\n'"see $SHOP_A/x"
    at_rest a b
}

test_a_version_that_a_rollback_took_back_is_no_base_for_a_merge() {
    write "$NOTES_A" one two three
    machines a b
    local old && old=$(tip)
    write "$NOTES_A" ONE two three && on a sync
    git -C "$VAULT" update-ref HEAD "$old"
    write "$NOTES_B" one two THREE && on b sync
    exits 3 a sync
    write "$NOTES_B" one two THREE four && on b sync
    exits 3 a sync
    has "$NOTES_A" ONE
}

test_what_was_typed_in_the_editor_outlasts_an_outage_and_a_wait_for_approval() {
    local script=.claude/skills/x/run.sh editor="sed -i '/^[<=>]/d; s/echo b/echo TYPED/'"
    write "$A/$script" '#!/bin/sh' 'echo base' && chmod +x "$A/$script"
    machines a b
    write "$A/$script" '#!/bin/sh' 'echo a' && on a sync
    write "$B/$script" '#!/bin/sh' 'echo b' && exits 3 b sync
    offline
    with EDITOR="$editor" -- exits 1 b resolve skills/x/run.sh --edit
    has "$B"/.ccsync/backups/edited-* TYPED
    rm "$B"/.ccsync/backups/edited-*
    online && on b config trust ask
    with EDITOR="$editor" -- exits 3 b resolve skills/x/run.sh --edit
    says "ccsync approve"
    has "$B"/.ccsync/backups/edited-* TYPED
}

test_what_was_typed_in_the_editor_outlasts_a_kill() {
    write "$NOTES_A" one
    machines a b
    write "$NOTES_A" "of a" && on a sync
    write "$NOTES_B" "of b" && exits 3 b sync
    # shellcheck disable=SC2016
    with EDITOR='typing() { echo TYPED >"$1"; kill -9 $PPID; }; typing' -- exits 137 b resolve CLAUDE.md --edit
    with EDITOR="sed -i '/^[<=>]/d'" -- on b resolve CLAUDE.md --edit
    equal "$(cat "$B"/.ccsync/backups/edited-*)" TYPED
}

test_what_was_typed_in_the_editor_is_kept_if_a_side_changes_meanwhile() {
    write "$NOTES_A" one
    machines a b
    write "$NOTES_A" "of a" && on a sync
    write "$NOTES_B" "of b" && exits 3 b sync
    with EDITOR="echo one >'$NOTES_B'; echo TYPED >" -- on b resolve CLAUDE.md --edit
    says "What you wrote is in"
    has "$B"/.ccsync/backups/edited-* TYPED
}

test_two_files_with_the_same_overlap_each_get_what_was_typed_in_the_editor() {
    local name
    for name in one two; do write "$A/.claude/rules/$name.md" "of a" && write "$B/.claude/rules/$name.md" "of b"; done
    machines a
    init_exits 3 b "$URL" --id b --yes
    put ./editor $'#!/bin/sh\ncase $1 in *one.md) echo FIRST;; *) echo SECOND;; esac >"$1"' && chmod +x editor
    with EDITOR="$SANDBOX/editor" -- on b resolve rules --edit
    has "$B/.claude/rules/one.md" FIRST && has "$B/.claude/rules/two.md" SECOND
    equal "$(find "$B/.ccsync/backups" -name 'edited-*')" ""
}

test_after_a_rollback_an_untouched_file_follows_the_edit_and_the_deletion() {
    local rule=.claude/rules/gone.md backup
    write "$NOTES_A" one && write "$A/$rule" one && write "$A/.claude/rules/stays.md" stays
    machines a b
    backup=$(tip)
    write "$NOTES_A" two && write "$A/$rule" two && on a sync && on b sync
    write "$NOTES_A" three && rm "${A:?}/$rule" && on a sync
    git -C "$VAULT" update-ref HEAD "$backup"
    on a sync && on b sync && on a sync
    both_have three
    absent "$A/$rule" && absent "$B/$rule"
}

test_an_edit_that_is_made_after_a_rollback_is_not_replaced_by_an_older_one() {
    local backup text
    write "$NOTES_A" one
    machines a b
    backup=$(tip)
    for text in two three four; do write "$NOTES_A" $text && on a sync; done
    git -C "$VAULT" update-ref HEAD "$backup"
    write "$NOTES_B" "of b" && on b sync
    exits 3 a sync
    on a resolve CLAUDE.md --both
    on b sync && both_have "of b" four
}

test_an_edit_after_a_rollback_is_kept_also_for_a_file_that_the_last_release_sent() { # slow
    local backup text
    write "$NOTES_A" one
    as_release 41e1660 machines a
    machines b
    backup=$(tip)
    for text in two three; do write "$NOTES_A" $text && as_release 41e1660 on a sync; done
    on a sync
    git -C "$VAULT" update-ref HEAD "$backup"
    write "$NOTES_B" "of b" && on b sync
    exits 3 a sync
    on a resolve CLAUDE.md --both
    on b sync && both_have "of b" three
}

test_a_key_that_both_add_to_a_json_file_is_an_overlap() {
    local file=.claude/themes/own.json
    write "$A/$file" '{' '"a": 1,' '"b": 2,' '"c": 3' '}'
    machines a b
    write "$A/$file" '{' '"new": 1,' '"a": 1,' '"b": 2,' '"c": 3' '}' && on a sync
    write "$B/$file" '{' '"a": 1,' '"b": 2,' '"new": 2,' '"c": 3' '}'
    exits 3 b sync
}

test_both_never_doubles_a_key_of_a_frontmatter_and_a_settled_conflict_is_gone() {
    local skill=.claude/skills/dep/SKILL.md
    write "$A/$skill" --- "description: old" --- text
    machines a b
    write "$A/$skill" --- "description: of a" --- text && on a sync
    write "$B/$skill" --- "description: of b" --- text && exits 3 b sync
    exits 2 b resolve skills/dep --both
    says "Use --edit"
    put "$B/.claude/SKILL.md" other && exits 2 b resolve SKILL.md --mine
    on b resolve skill.md --mine
    on b status
    never_says "Not synced"
}

test_a_finished_text_is_kept_when_the_next_one_is_given_up() {
    write "$A/.claude/rules/one.md" "first of a" && write "$A/.claude/rules/two.md" "second of a"
    write "$B/.claude/rules/one.md" "first of b" && write "$B/.claude/rules/two.md" "second of b"
    machines a
    init_exits 3 b "$URL" --id b --yes
    put ./editor $'#!/bin/sh\ncase $1 in *one.md) echo TYPED >"$1";; esac' && chmod +x editor
    with EDITOR="$SANDBOX/editor" -- exits 1 b resolve rules --edit
    has "$B"/.ccsync/backups/edited-* TYPED
}
