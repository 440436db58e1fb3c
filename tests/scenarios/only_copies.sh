# shellcheck shell=bash source-path=SCRIPTDIR
# Nothing removes the only copy of something unasked.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
source "$HERE/setup_lib.sh"

TOKEN=ghp_$(printf 'a1B2c3D4e5F6%.0s' 1 2 3)
skills() { # FIRST LAST
    local number
    for number in $(seq "$1" "$2"); do put "$CA/skills/s$number/SKILL.md" "skill $number"; done
}
backed_up() { grep -rqF -- "$2" "$SANDBOX/$1/.ccsync/backups"; }

outlive_the_backups() { # MACHINE OTHER: as if there had been fifty pulls since
    mkdir -p "$SANDBOX/$1"/.ccsync/backups/000001{00..50}
    put "$SANDBOX/$2/.claude/rules/later.md" "$RANDOM" && on "$2" push && exits "${3:-0}" "$1" pull
}

test_most_skills_going_at_once_is_held_and_a_deletion_is_called_one() {
    skills 1 13 && machines a b
    rm -r "$CA"/skills/s{1..12}
    exits 3 a sync
    says 'ccsync resolve "skills" --mine'
    on b sync
    exists "$CB/skills/s1/SKILL.md"
    on a resolve skills --mine
    put "$CA/rules/new.md" new && carry a b
    says "file ×12, deleted: skills/s1," && says "file rules/new.md: from a"
    absent "$CB/skills/s1"
}

test_skills_in_the_clients_trash_are_held_and_one_large_skill_is_not() {
    skills 1 9 && for number in {1..20}; do put "$CA/skills/large/$number.md" part; done
    machines a b
    rm -r "$CA/skills/large" && carry a b
    absent "$CB/skills/large"
    mkdir -p "$CA/skills/.trash/1790-77" && mv "$CA"/skills/s{1..3} "$CA/skills/.trash/1790-77/"
    exits 3 a sync
    on a resolve skills --theirs
    exists "$CA/skills/s1/SKILL.md"
}

test_most_servers_or_facts_going_at_once_is_held() {
    shared_session
    local memory number && memory=$(holder a "$SHOP_A")/memory
    for number in {1..5}; do put "$memory/f$number.md" "fact $number"; done
    put "$A/.claude.json" '{}' && edit "$A/.claude.json" "j['mcpServers'] = {n: {'command': 'true'} for n in 'vwxyz'}"
    carry a b
    rm "$memory"/f{1..4}.md && edit "$A/.claude.json" "j['mcpServers'] = {'z': {'command': 'true'}}"
    exits 3 a sync
    on b sync
    exists "$(holder b "$SHOP_B")/memory/f1.md"
    holds "$B/.claude.json" "len(j['mcpServers'])" 5
}

test_a_backup_expires_only_if_the_vault_has_had_all_of_it() {
    put "$A/.claude.json" "{\"mcpServers\": {\"gh\": {\"command\": \"true\", \"env\": {\"GITHUB_TOKEN\": \"$TOKEN\"}}}}"
    put "$CA/rules/key.md" "use ${TOKEN/a1/z9}" && put "$CA/rules/plain.md" SHARED && put "$CA/CLAUDE.md" first
    machines a && init_exits 3 b --id b --yes "$URL"
    edit "$B/.claude.json" "j['mcpServers'] = {}" && rm "$CB/rules/key.md" && put "$CB/rules/plain.md" new
    put "$CB/CLAUDE.md" theirs && put "$CA/CLAUDE.md" NEVER-SENT
    on b sync && exits 3 a pull
    says "It held a secret that the vault never had"
    on a resolve CLAUDE.md --theirs
    backed_up a SHARED
    outlive_the_backups a b
    local text
    for text in "$TOKEN" "${TOKEN/a1/z9}" NEVER-SENT; do backed_up a "$text" || fail "an only copy has expired"; done
    if backed_up a SHARED; then fail "a mere copy has not expired"; fi
}

test_a_plan_that_was_never_sent_outlives_the_backups() {
    shared_session
    put "$CA/tasks/$S1/1.json" '"first"' && carry a b
    put "$CB/tasks/$S1/1.json" '"theirs"' && put "$CA/tasks/$S1/1.json" '"NEVER-SENT"'
    carry b a
    outlive_the_backups a b
    backed_up a NEVER-SENT
}

test_the_copy_of_a_vault_that_is_gone_is_kept() {
    shared_session
    offline
    on b uninstall --yes
    says "may be the last"
    git -C "$B/.ccsync/cache/store.git" grep -q one "$(git -C "$B/.ccsync/cache/store.git" rev-list --all -1)" -- sessions
    git init -q --bare "$SANDBOX/other.git" && init c "file://$SANDBOX/other.git"
    init a "file://$SANDBOX/other.git"
    says "may be the last"
    exists "$(echo "$A"/.ccsync/set-aside/vault-*.git)/HEAD"
}

test_forget_reaches_the_prompts_of_a_swept_session() {
    shared_session
    local session
    for session in "$S1" "$S2" "$S3"; do
        echo "{\"display\": \"PLUM\", \"timestamp\": 1, \"sessionId\": \"$session\"}" >>"$CA/history.jsonl"
    done
    rm "$FILE_A" && on a sync
    on a forget "$S1" --yes && on a forget "$S2" --yes
    equal "$(grep -c PLUM "$CA/history.jsonl")" 1
    has "$CA/history.jsonl" "$S3"
}

test_a_huge_line_is_refused_unread_and_only_once() { # slow
    shared_session
    head -c 600000000 /dev/zero | tr '\0' y >>"$FILE_A" && echo >>"$FILE_A"
    turn a "$SHOP_A" "$S2" PINEAPPLE
    put "$SANDBOX/limited" $'ulimit -v 300000\n"$@"; status=$?\ngrep rchar /proc/$$/io >"$0.read"; exit $status'
    with sh "$SANDBOX/limited" -- exits 3 a sync
    says "has a line of more than 84 MB"
    git -C "$VAULT" grep -q PINEAPPLE HEAD
    echo '{"type":"mode"}' >>"$FILE_A"
    with sh "$SANDBOX/limited" -- exits 3 a sync
    says "has a line of more than 84 MB"
    below "$(cut -d' ' -f2 "$SANDBOX/limited.read")" 30000000
    with sh "$SANDBOX/limited" -- on a sessions
    with sh "$SANDBOX/limited" -- on a search PINEAPPLE
    cp "$FILE_A" "$(transcript a "$SHOP_A" "$S3")"
    with sh "$SANDBOX/limited" -- on a forget "$S3" --yes
    equal "$(copies a "$S3")" 0
    sed -i '/^y/d' "$FILE_A" && turn a "$SHOP_A" "$S1" two && carry a b
    resumes "$FILE_B" one two
}
