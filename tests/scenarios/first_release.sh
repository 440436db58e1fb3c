# shellcheck shell=bash source-path=SCRIPTDIR
# slow
# Release 1.0.0 itself, on one vault with this release.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"
source "$HERE/setup_lib.sh"

old() { as_first_release on "$@"; }
installed() { local PROGRAM=$SANDBOX/$1/.ccsync/bin/ccsync && on "$@"; }
begin_with_the_first_release() {
    checkout "$SHOP_A" "$ORIGIN" && checkout "$SHOP_B" "$ORIGIN" && started_in b "$SHOP_B"
    turn a "$SHOP_A" "$S1" one
    FILE_A=$(transcript a "$SHOP_A" "$S1") FILE_B=$(transcript b "$SHOP_B" "$S1")
    git init -q --bare "$VAULT"
    as_first_release init a "$URL"
}

test_update_takes_it_to_this_release_with_all_that_it_had() {
    printf '{"model":  "opus"}' >original && mkdir -p "$CA" && cp original "$SA"
    put "$CA/skills/s/SKILL.md" skill && put "$(holder a "$SHOP_A")/memory/fact.md" fact
    turn a "$A/diary" "$S2" KUMQUAT && old a ignore --project "$A/diary"
    begin_with_the_first_release
    has "$SA" ccsync.hooks
    old a settings scope env.PIN local
    machines b
    on b --version
    local version
    version=$(cat "$OUT")
    turn a "$SHOP_A" "$S1" unsent
    installed a update
    installed a --version
    equal "$(cat "$OUT")" "$version"
    [[ $version != *1.0.0 ]] || fail "this release has no version of its own"
    cmp original "$SA"
    edit "$SA" "j['env'] = {'PIN': 'KUMQUAT'}"
    installed a config push-interval 0
    fire a Stop "session_id=$S1"
    worker_ends a
    on b sync
    resumes "$FILE_B" one unsent
    reads "$CB/skills/s/SKILL.md" skill && reads "$(holder b "$SHOP_B")/memory/fact.md" fact
    installed a doctor
    [[ -n ${VAULT_KEY-} ]] || in_no_object KUMQUAT
}

test_both_releases_hand_over_fork_and_purge() {
    begin_with_the_first_release
    put "$CB/CLAUDE.md" '@STYLE.md' && put "$CB/STYLE.md" style && put "$SHOP_B/CLAUDE.local.md" mine
    machines b
    on b tools add shop:CLAUDE.local.md
    on b projects scope shop a b
    turn b "$SHOP_B" "$S1" two && on b sync && old a sync
    resumes "$FILE_A" one two
    turn a "$SHOP_A" "$S1" left && turn b "$SHOP_B" "$S1" right
    on b sync && old a sync && old a purge --yes && on b sync && old a sync
    resumes "$FILE_A" one two right
    grep -rqF '"left"' "$CB/projects"
    reads "$CB/STYLE.md" style && reads "$SHOP_B/CLAUDE.local.md" mine
    on b projects scope shop
    says "a b"
    old a doctor
    machines c
    reads "$CC/STYLE.md" style
    old a sync && says "Nothing changed"
    at_rest b
}

test_an_encrypted_vault_sheds_its_history_and_still_opens_there() {
    command -v age >/dev/null || skip "age is not installed, so encryption is NOT tested"
    age-keygen -o key 2>/dev/null && INIT_FLAGS=(--no-hooks --key "$SANDBOX/key")
    begin_with_the_first_release
    put "$CA/tasks/$S1/1.json" '{"subject": "first"}' && old a sync
    machines b c
    put "$CB/tasks/$S1/1.json" '{"subject": "second"}'
    git -C "$VAULT" config receive.denyNonFastForwards true
    on b search one # With an index, a sync looks at the vault once more at its end.
    local number
    for number in 1 2 3 4 5 6; do
        mkdir -p "$CB/skills/s" && head -c 1000000 /dev/urandom | od -An -tx1 >"$CB/skills/s/data"
        turn b "$SHOP_B" "$S1" "turn $number" && on b sync
    done
    # The program and one version of that file are what is live.
    below "$(git -C "$VAULT" ls-tree -r -l HEAD packs | awk '{total += $4} END {print total}')" 5000000
    old a sync && never_says "rolled back"
    on c sync && never_says "rolled back"
    has "$CC/tasks/$S1/1.json" second
    turn a "$SHOP_A" "$S1" last && old a sync
    as_first_release init d "$URL"
    on b sync
    resumes "$FILE_B" one "turn "{1..6} last
    cmp "$CB/skills/s/data" "$SANDBOX/d/.claude/skills/s/data"
    has "$CB/tasks/$S1/1.json" second
}
