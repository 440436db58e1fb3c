# shellcheck shell=bash source-path=SCRIPTDIR
# slow
# What releases 1.0.0 and 1.1.0 kept on a machine still holds after the upgrade.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
source "$HERE/setup_lib.sh"

old() { if [[ $RELEASE == 1.0.0 ]]; then as_first_release "$@"; else as_release 41e1660 "$@"; fi; }

# Machine b has pulled "two". The file `loaded` is its transcript from before that.
pulled_by_the_old_release() {
    old shared_session
    cp "$FILE_B" loaded
    turn a "$SHOP_A" "$S1" two
    old on a push && old on b pull
}

stale_turn_on_b() {
    mkdir stale && cp loaded "stale/$S1.jsonl"
    helper turn "stale/$S1.jsonl" "$SHOP_B" stale
    tail -c +$(($(wc -c <loaded) + 1)) "stale/$S1.jsonl" >>"$FILE_B"
}

both_sides_are_kept() {
    carry b a
    resumes "$FILE_A" one two && resumes "$FILE_B" one two
    equal "$(grep -l '"stale"' "${FILE_A%/*}"/*.jsonl | wc -l)" 1
    absent "$B/.ccsync/cache/sessions" && absent "$CB/ccsync-handovers"
    at_rest a b
}

test_a_turn_that_missed_a_pull_of_1_0_0() {
    RELEASE=1.0.0 && pulled_by_the_old_release && stale_turn_on_b
    both_sides_are_kept
}

test_a_turn_that_missed_a_pull_of_1_1_0() {
    RELEASE=1.1.0 && pulled_by_the_old_release && stale_turn_on_b
    both_sides_are_kept
}

test_a_hand_over_of_which_only_the_note_is_left() {
    RELEASE=1.1.0 && pulled_by_the_old_release && rm -r "$B/.ccsync/cache"
    on b sync && stale_turn_on_b
    both_sides_are_kept
}

nothing_is_sent_again_or_brought_back() {
    put "$CA/skills/s/SKILL.md" first && put "$CA/tasks/$S1/1.json" '"open"' && turn a "$SHOP_A" "$S2" other
    old shared_session
    rm "$(transcript b "$SHOP_B" "$S2")" && old on b sync
    put "$CB/skills/s/SKILL.md" edited && put "$CB/tasks/$S1/1.json" '"all done"'
    cp "$FILE_B" before
    on b status && rm -r "$B/.ccsync/cache"
    carry b a
    reads "$CA/skills/s/SKILL.md" edited && reads "$CA/tasks/$S1/1.json" '"all done"'
    equal "$(copies b "$S2")" 0
    cmp before "$FILE_B"
    at_rest a b
}

test_the_bases_of_1_0_0() { RELEASE=1.0.0 && nothing_is_sent_again_or_brought_back; }
test_the_bases_of_1_1_0() { RELEASE=1.1.0 && nothing_is_sent_again_or_brought_back; }

test_a_fence_that_an_old_release_has_sent_goes_no_further() {
    RELEASE=1.1.0 && shared_session
    turn a "$SHOP_A" "$S1" two && carry a b
    turn b "$SHOP_B" "$S1" three && rm -r "$B/.ccsync/cache" && old on b push
    git -C "$VAULT" grep -q ccsync-fence HEAD -- sessions
    on a sync && on a purge --yes && on b sync
    equal "$(grep -c ccsync-fence "$FILE_A")" 1
    resumes "$FILE_A" one two three
    at_rest a b
}
