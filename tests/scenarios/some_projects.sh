# shellcheck shell=bash source-path=SCRIPTDIR
# Machines that get only some projects, or only some kinds of data.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
source "$HERE/setup_lib.sh"

desktop() {
    checkout "$SHOP_A" "$ORIGIN" && checkout "$SHOP_B" "$ORIGIN" && started_in b "$SHOP_B"
    turn a "$SHOP_A" "$S1" one
    turn a "$A/diary" "$S2" KUMQUAT-words
    put "$(holder a "$A/diary")/memory/fact.md" KUMQUAT-fact
    put "$(holder a "$SHOP_A")/memory/fact.md" 'of the shop'
    put "$CA/skills/s/SKILL.md" GUAVA-skill
    machines a
}

nowhere_on() { # MACHINE TEXT: in no file, and in no object of its cache
    equal "$(grep -rlaF -- "$2" "$SANDBOX/$1" || true)" ""
    [[ -z ${VAULT_KEY-} ]] || return 0
    git -C "$SANDBOX/$1/.ccsync/cache/store.git" cat-file --batch-all-objects --batch >objects
    has objects ccsync.json && lacks objects "$2"
}

test_a_machine_with_one_project_downloads_no_other() {
    desktop
    put "$CB/skills/work/SKILL.md" EMPLOYERS-skill && turn b "$B/other" "$S3" EMPLOYERS-words
    init_exits 2 b "$URL" --yes --project typo
    absent "$B/.ccsync/config.json"
    init b "$URL" --project shop
    resumes "$(transcript b "$SHOP_B" "$S1")" one
    has "$(holder b "$SHOP_B")/memory/fact.md" shop
    turn b "$SHOP_B" "$S1" two && turn a "$A/diary" "$S2" KUMQUAT-more
    carry a b && carry a b
    resumes "$(transcript a "$SHOP_A" "$S1")" one two
    on b sessions --json && says "$S1"
    never_says "$S2"
    on b search words && never_says KUMQUAT
    exits 2 b show "$S2"
    on b status && never_says diary
    on b doctor
    nowhere_on b KUMQUAT && nowhere_on b GUAVA-skill && nowhere_on a EMPLOYERS
    at_rest a b
    on b config global-setup on
    on b sync
    exists "$CB/skills/s/SKILL.md"
    [[ -n ${VAULT_KEY-} ]] || exits 1 b purge --yes
    on a purge --yes
    turn a "$SHOP_A" "$S1" three
    carry a b
    resumes "$(transcript b "$SHOP_B" "$S1")" one two three
    nowhere_on b KUMQUAT
    on b uninstall --yes
    absent "$B/.ccsync/cache/store.git" && absent "$B/.ccsync/cache/search"
}

test_not_here_removes_what_came_and_keeps_what_was_made_here() {
    desktop
    machines b
    local diary=$B/claude-sessions/diary
    turn b "$diary" "$S3" mine
    put "$(holder b "$diary")/memory/own.md" 'my fact'
    put "$(holder a "$A/diary")/memory/fact.md" KUMQUAT-edited && on a sync
    on b sync && on b search words && says KUMQUAT
    on b projects scope diary --not-here
    resumes "$(transcript b "$diary" "$S3")" mine
    exists "$(holder b "$diary")/memory/own.md"
    nowhere_on b KUMQUAT
    on b projects --json
    json "[(r['key'], r['scope'], r['in_scope']) for r in j]" "[('diary', ['!b'], False), ('shop', ['global'], True)]"
    turn b "$diary" "$S3" unsent
    carry b a
    resumes "$(transcript a "$A/diary" "$S3")" mine
    resumes "$(transcript a "$A/diary" "$S2")" KUMQUAT-words
    exists "$(holder a "$A/diary")/memory/fact.md"
    at_rest a b
    [[ -n ${VAULT_KEY-} ]] || edit_vault rm project-scopes.json
    on b sync
    nowhere_on b KUMQUAT
    on b projects scope diary --global
    resumes "$(transcript b "$diary" "$S2")" KUMQUAT-words
    exists "$(holder b "$diary")/memory/fact.md"
    on a sync
    resumes "$(transcript a "$A/diary" "$S3")" mine unsent
}

test_a_scope_holds_for_a_machine_that_joins_later() { # slow
    desktop
    exits 2 a projects scope diary local
    exits 2 a projects scope nothing --here
    on a projects scope diary --here
    machines b
    exists "$CB/skills/s/SKILL.md"
    nowhere_on b KUMQUAT
}

test_sessions_without_a_label_are_sorted_by_their_summaries_and_get_one() { # slow
    desktop
    turn a "$A/diary" "$S2" SECOND-turn && on a sync
    edit_vault find . -name 'project=*' -delete
    init b "$URL" --project shop
    resumes "$(transcript b "$SHOP_B" "$S1")" one
    nowhere_on b SECOND-turn
    rm "$A/.ccsync/cache/labelled"
    put "$CA/CLAUDE.md" new && on a sync
    init c "$URL" --project shop
    nowhere_on c KUMQUAT
}

test_a_server_that_cannot_filter_gives_the_same_result() { # slow
    serve https
    desktop
    git -C "$VAULT" config uploadpack.allowFilter false
    init b "$URL" --project shop
    turn a "$SHOP_A" "$S1" two
    carry a b
    resumes "$(transcript b "$SHOP_B" "$S1")" one two
    equal "$(copies b "$S2")" 0
    exists "$B/.ccsync/cache/store.git/unfiltered"
    on b doctor
}

test_each_kind_can_be_switched_off() { # slow
    machines a b
    local kind
    for kind in sessions memory files settings mcp; do on b config $kind off; done
    turn a "$A" "$S1" one && turn b "$B" "$S2" two
    put "$(holder a "$A")/memory/fact.md" fact && put "$CA/CLAUDE.md" rules && put "$SA" '{"model": "opus"}'
    put "$A/.claude.json" '{"mcpServers": {"s": {"command": "sh"}}}'
    carry a b && on a sync
    equal "$(copies a "$S2")" 0
    local arrives=("$(transcript b "$B" "$S1")" "$(holder b "$B")/memory/fact.md" "$CB/CLAUDE.md" "$SB" "$B/.claude.json")
    for kind in sessions memory files settings mcp; do
        absent "${arrives[0]}"
        on b config $kind on && on b sync
        exists "${arrives[0]}"
        arrives=("${arrives[@]:1}")
    done
}

test_a_session_that_has_been_in_another_project_stays_away() { # slow
    desktop
    on a projects scope diary a
    machines b
    helper cd "$(transcript a "$A/diary" "$S2")" "$A/diary" "$SHOP_A"
    turn a "$SHOP_A" "$S3" plain && helper visit "$(transcript a "$SHOP_A" "$S3")" "$SHOP_A" "$A/diary" KUMQUAT-visit
    carry a b
    nowhere_on b KUMQUAT
    on b projects scope diary --global
    resumes "$(transcript b "$SHOP_B" "$S2")" KUMQUAT-words
}

test_notes_leave_with_their_project_and_do_not_come_back_deleted() { # slow
    desktop
    local index && index=$(holder a "$A/diary")/memory/MEMORY.md
    put "$index" $'# Memory\n- [fact](fact.md)\nKUMQUAT-note' && on a sync
    machines b
    on b projects scope diary --not-here
    nowhere_on b KUMQUAT
    put "$index" $'# Memory\n- [fact](fact.md)' && on a sync
    on b projects scope diary --global
    on a sync
    reads "$index" $'# Memory\n- [fact](fact.md)'
}

test_a_note_with_a_secret_stays_when_its_project_leaves() { # slow
    turn a "$A/diary" "$S2" words
    local index token && index=$(holder a "$A/diary")/memory/MEMORY.md token=ghp_$(printf 'a1B2c3D4e5F6%.0s' 1 2 3)
    put "$index" $'plain\nuse '"$token"
    machines a
    on a config projects home && on a sync
    reads "$index" "use $token"
}

test_a_session_that_another_machine_took_through_another_project_says_that_it_stops() { # slow
    desktop
    init b "$URL" --project shop
    turn b "$SHOP_B" "$S1" two && carry b a
    helper visit "$(transcript a "$SHOP_A" "$S1")" "$SHOP_A" "$A/diary" there
    carry a b
    says "has been in diary"
}
