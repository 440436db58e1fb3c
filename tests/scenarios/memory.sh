# shellcheck shell=bash source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

MEM_A=$(holder a "$SHOP_A")/memory MEM_B=$(holder b "$SHOP_B")/memory

remember() { # FOLDER NAME BODY [FRONTMATTER]: as the model does it
    put "$1/$2.md" "---
name: $2
description: about $2${4:+
$4}
---
$3"
    echo "- [Title of $2]($2.md) — hook of $2" >>"$1/MEMORY.md"
}

below_warning() { sed -n '/do not apply here without checking/,$p' "$1/MEMORY.md" >part; }
sync_all() { on a sync && on b sync && on a sync; }

test_each_machine_is_told_what_is_true_there() {
    shared_session
    remember "$MEM_A" kotlin "The build is in $SHOP_A/gradle"
    cp "$MEM_A/MEMORY.md" as-written
    sync_all
    cmp as-written "$MEM_A/MEMORY.md"
    has "$MEM_B/kotlin.md" "The build is in $SHOP_B/gradle"
    remember "$MEM_A" vpn "The VPN breaks /lib" $'metadata:\n  scope:\n    - A  # the desktop'
    remember "$MEM_A" brew "Use brew" "scope: !a"
    sync_all
    absent "$MEM_B/vpn.md"
    absent "$MEM_A/brew.md"
    has "$MEM_B/MEMORY.md" "- [Title of kotlin](kotlin.md) — hook of kotlin"
    has "$MEM_B/MEMORY.md" "hook of brew"
    has "$MEM_A/MEMORY.md" "About this machine (a)"
    below_warning "$MEM_B"
    has part "Title of vpn"
    lacks part kotlin
    has "$(sed -n 's/.*To read it: //p' part)" "The VPN breaks /lib"
    if grep -rq "The VPN breaks" "$B/.claude"; then fail "the client could recall it"; fi
    rm -r "$B/.ccsync/memory"
    on b sync
    at_rest a b
    exists "$MEM_A/vpn.md"
    on b memory --json
    json "[(r['name'], r['state'], r['machines']) for r in j]" \
        "[('shop/brew.md', 'here', ['b']), ('shop/kotlin.md', 'here', ['a', 'b']), ('shop/vpn.md', 'elsewhere', ['a'])]"
}

test_a_new_scope_moves_the_fact_on_every_machine() {
    shared_session
    remember "$MEM_A" vpn "The VPN breaks /lib"
    sync_all
    on a memory scope vpn --here
    on b sync
    absent "$MEM_B/vpn.md"
    on b memory scope vpn.md --here
    on a sync
    has "$MEM_B/MEMORY.md" "hook of vpn"
    absent "$MEM_A/vpn.md"
    offline
    on a memory scope shop/vpn --global
    online
    sync_all
    has "$MEM_A/vpn.md" "The VPN breaks /lib"
    equal "$(cat "$MEM_B/MEMORY.md")" "- [Title of vpn](vpn.md) — hook of vpn"
    absent "$B/.ccsync/memory/shop/vpn.md"
    exits 2 a memory scope vpn laptp
    exits 2 a memory scope nothing --here
    at_rest a b
}

test_a_scope_that_is_not_understood_never_widens() {
    shared_session
    remember "$MEM_A" typo one "scope: laptp"
    remember "$MEM_A" excluded two "scope: '!laptp'"
    remember "$MEM_A" torn three "scope: [a"
    exits 3 a sync
    says laptp
    exits 3 b sync
    equal "$(ls "$MEM_B")" MEMORY.md
    equal "$(cd "$MEM_A" && echo *)" "MEMORY.md excluded.md torn.md typo.md"
}

test_two_machines_add_offline_and_nothing_conflicts() {
    shared_session
    put "$MEM_A/MEMORY.md" $'Keep answers short.\nAn old note.\n\n## Build'
    remember "$MEM_A" first one "modified: 2026-01-01"
    sync_all
    remember "$MEM_A" second two
    remember "$MEM_B" third three
    sed -i.old 's/^one/one, edited/; s/2026-01-01/2026-02-02/' "$MEM_A/first.md"
    sed -i.old 's/2026-01-01/2026-03-03/' "$MEM_B/first.md"
    sed -i.old 's/hook of first/a better hook/; /An old note/d' "$MEM_B/MEMORY.md"
    echo "A note on $SHOP_A/docs." >>"$MEM_A/MEMORY.md"
    echo "A note from b." >>"$MEM_B/MEMORY.md"
    sync_all
    local index text
    for index in "$MEM_A/MEMORY.md" "$MEM_B/MEMORY.md"; do
        for text in "Keep answers" "## Build" "a better hook" "hook of second" "hook of third" "from b." "A note on"; do
            equal "$text $(grep -cF -- "$text" "$index")" "$text 1"
        done
        lacks "$index" "An old note"
    done
    has "$MEM_B/MEMORY.md" "$SHOP_B/docs"
    has "$MEM_B/first.md" "one, edited"
    rm "$MEM_B/MEMORY.md"
    sync_all
    has "$MEM_A/MEMORY.md" "Keep answers"
    has "$MEM_B/MEMORY.md" "Keep answers"
    at_rest a b
}

test_conflicts_deletions_and_undo_work_as_for_files() {
    shared_session
    remember "$MEM_A" one first
    remember "$MEM_A" two second
    sync_all
    rm "$MEM_A/two.md"
    on a sync
    on b sync
    absent "$MEM_B/two.md"
    lacks "$MEM_B/MEMORY.md" two
    on b undo
    on b sync
    has "$MEM_B/two.md" second
    echo "from a" >>"$MEM_A/one.md"
    echo "from b" >>"$MEM_B/one.md"
    on a sync
    exits 3 b sync
    on b diff
    says "+from b"
    on b resolve "$MEM_B/one.md" --mine
    on a sync
    has "$MEM_A/one.md" "from b"
    rm -r "$MEM_A"
    exits 3 a sync
    says "missing or empty"
    on a resolve shop --theirs
    has "$MEM_A/one.md" "from b"
}

test_five_hundred_facts_stay_within_what_is_loaded() { # slow
    shared_session
    local number
    remember "$MEM_B" mine body "scope: b"
    for number in {1..500}; do remember "$MEM_A" "fact$number" body "$( ((number % 10)) || echo 'scope: a')"; done
    sync_all
    below "$(wc -l <"$MEM_B/MEMORY.md")" 201
    below "$(wc -m <"$MEM_B/MEMORY.md")" 25001
    below "$(wc -l <"$MEM_A/MEMORY.md")" 201
    has "$MEM_B/MEMORY.md" "hook of mine"
    has "$MEM_B/MEMORY.md" "hook of fact499"
    equal "$(grep -c 'hook of' "$(sed -n 's/.*more, listed in //p' "$MEM_B/MEMORY.md" | head -1)")" 451
    equal "$(find "$MEM_B" -name 'fact*' | wc -l | tr -d ' ')" 450
    at_rest a b
}

test_bind_takes_memory_out_of_the_stand_in() {
    mkdir -p "$A/notes" "$B/text"
    local there stand_in here
    there=$(holder a "$A/notes")/memory stand_in=$(holder b "$B/claude-sessions/notes")/memory here=$(holder b "$B/text")/memory
    remember "$there" from-a "See $A/notes/x"
    remember "$here" from-b "Already here"
    machines a b
    remember "$stand_in" meanwhile "See $B/claude-sessions/notes/y"
    on b bind notes "$B/text"
    absent "$stand_in"
    has "$here/from-a.md" "$B/text/x"
    has "$here/meanwhile.md" "$B/text/y"
    equal "$(grep -c "hook of" "$here/MEMORY.md")" 3
    on a sync
    equal "$(grep -c "hook of" "$there/MEMORY.md")" 3
    has "$there/from-b.md" "Already here"
    at_rest a b
}

test_memory_is_found_wherever_the_client_keeps_it() {
    shared_session
    put "$SHOP_B/.claude/settings.local.json" '{"autoMemoryDirectory": "~/shop-memory"}'
    put "$C/.claude/settings.json" '{"autoMemoryDirectory": "~/all"}'
    remember "$MEM_A" kotlin body
    put "$A/.claude/agent-memory/reviewer/MEMORY.md" $'# Habits\n\nRead the tests first.'
    checkout "$C/shop" "$ORIGIN"
    remember "$C/all" general body
    on a sync
    machines c
    on b sync
    on a sync
    exists "$B/shop-memory/kotlin.md"
    absent "$MEM_B"
    has "$C/all/MEMORY.md" "hook of kotlin"
    exists "$(holder a "$A")/memory/general.md"
    cmp "$A/.claude/agent-memory/reviewer/MEMORY.md" "$B/.claude/agent-memory/reviewer/MEMORY.md"
    at_rest a b c
}

test_all_that_the_index_says_of_a_fact_goes_where_the_fact_goes() {
    shared_session
    remember "$MEM_A" kotlin body
    remember "$MEM_A" vpn body "scope: a"
    printf '%s\n' "  WRAPPED on" "- **Network**: PREFIXED [v](vpn.md#setup)" "- [Again](kotlin.md) — SECOND" >>"$MEM_A/MEMORY.md"
    sync_all
    equal "$(grep -cE "WRAPPED|PREFIXED|SECOND|hook of" "$MEM_A/MEMORY.md")" 5
    local text
    for text in WRAPPED PREFIXED "hook of vpn"; do lacks "$MEM_B/MEMORY.md" "$text"; done
    equal "$(grep -cE "SECOND|hook of kotlin" "$MEM_B/MEMORY.md")" 2
    at_rest a b
}

test_an_index_line_or_a_copy_is_never_overwritten_unseen() {
    shared_session
    remember "$MEM_A" kotlin body
    remember "$MEM_A" vpn body "scope: a"
    sync_all
    echo EDITED >>"$B/.ccsync/memory/shop/vpn.md"
    on b sync
    has "$(sed -n 's/.*The edit is in \(.*\)\.$/\1/p' "$ERR")" EDITED
    sed -i.old 's/hook of kotlin/reworded/' "$MEM_A/MEMORY.md"
    sync_all
    exits 3 b undo
    has "$(sed -n 's/.*The earlier one is \(.*\)\.$/\1/p' "$ERR")" "hook of kotlin"
    exists "$MEM_B/kotlin.md"
    put "$MEM_A/style.md" tabs && echo "- [Style](style.md) — TABS" >>"$MEM_A/MEMORY.md"
    put "$MEM_B/style.md" spaces && echo "- [Style](style.md) — SPACES" >>"$MEM_B/MEMORY.md"
    on a sync
    exits 3 b sync
    has "$MEM_B/MEMORY.md" SPACES
    lacks "$MEM_B/MEMORY.md" TABS
}

test_what_cannot_travel_is_named_and_a_cleared_folder_asks() {
    shared_session
    local name
    for name in one two three; do remember "$MEM_A" $name body; done
    put "$MEM_A/schema.sql" "select 1"
    sync_all
    on a memory --json
    json "[r['name'] for r in j if r['state'] == 'unsynced']" "['shop/schema.sql']"
    printf -- '---\nscope: a\n---\n' | iconv -t UTF-16 >"$MEM_A/wide.md"
    exits 3 a sync
    says "Save it as UTF-8"
    rm "$MEM_A"/{one,two,three,wide}.md
    exits 3 a sync
    on b sync
    equal "$(cd "$MEM_B" && echo *)" "MEMORY.md one.md three.md two.md"
    has "$MEM_B/MEMORY.md" "hook of two"
}
