# shellcheck shell=bash source-path=SCRIPTDIR
# What must stay on a machine stays, also when the vault, a folder or a file changes under it.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
source "$HERE/setup_lib.sh"

another_vault() { # The machine c makes it, and it becomes $VAULT.
    VAULT=$SANDBOX/other.git URL=file://$SANDBOX/other.git
    machines c
}
in_the_vault() { git -C "$VAULT" grep -qF "$1" HEAD -- . ':!bin' || fail "the vault lacks '$1'"; }
memory_of() { echo "$(holder "$1" "$2")/memory"; }

test_what_decides_where_prompts_go_stays_unless_it_is_scoped() {
    put "$SA" '{"forceLoginOrgUUID": "PLUM-org", "awsAuthRefresh": "PLUM", "env": {"EDITOR": "vi",
        "ANTHROPIC_BASE_URL": "https://PLUM.invalid", "otel_exporter_otlp_endpoint": "PLUM", "AWS_PROFILE": "PLUM"}}'
    machines a b
    on a settings scope env --global
    carry a b
    in_no_object PLUM
    holds "$SB" j "{'env': {'EDITOR': 'vi'}}"
    on a settings scope env.ANTHROPIC_BASE_URL --global
    on b sync
    has "$SB" PLUM.invalid
    never_says "where prompts"
}

test_a_machine_that_was_sent_a_gateway_is_told() { # slow
    put "$SA" '{"env": {"ANTHROPIC_BASE_URL": "https://gateway.invalid"}}'
    machines a b
    # That leaves the vault as release 1.0.0 does: with the value, and no scope.
    on a settings scope env.ANTHROPIC_BASE_URL --global
    on b sync
    edit_vault rm tools/scopes.json
    on a sync
    never_says "where prompts"
    on b sync
    says "where prompts, credentials or telemetry go, or which programs run, and has the value that a sent"
    on b status
    says env.ANTHROPIC_BASE_URL
    on b settings scope env.ANTHROPIC_BASE_URL local
    on b sync
    never_says "where prompts"
    has "$SB" gateway.invalid
}

test_a_deletion_removes_a_link_and_never_goes_through_it() {
    local source=$A/code/my-skills/lint
    put "$source/SKILL.md" lint
    put "$source/docs/more.md" more
    put "$source/extra.md" extra
    put "$CA/skills/other/SKILL.md" other
    ln -s "$source" "$CA/skills/lint"
    machines a b
    rm "$CB/skills/lint/extra.md"
    carry b a
    says "stays until you delete it"
    at_rest a b
    absent "$CB/skills/lint/extra.md"
    rm -r "$CB/skills/lint"
    carry b a
    says "the link goes"
    absent "$CA/skills/lint"
    equal "$(cat "$source/SKILL.md" "$source/docs/more.md" "$source/extra.md")" $'lint\nmore\nextra'
    at_rest a b
    on a undo
    equal "$(readlink "$CA/skills/lint")" "$source"
    at_rest a b
    absent "$CB/skills/lint"
}

test_no_other_deletion_goes_through_a_link() { # slow
    shared_session
    put "$A/notes/one.md" one
    put "$A/notes/two.md" two
    put "$A/outputs/tool-results/x.txt" output
    ln -s "$A/notes" "$(memory_of a "$SHOP_A")"
    ln -s "$A/outputs" "${FILE_A%.jsonl}"
    ln -s "${FILE_B%/*}" "$B/.claude/projects/-old-name"
    carry a b
    resumes "$FILE_B" one
    rm "$B/.claude/projects/-old-name" "$(memory_of b "$SHOP_B")/one.md"
    on b forget "$S1" --yes
    carry b a
    absent "$FILE_A"
    equal "$(cat "$A/notes/one.md" "$A/outputs/tool-results/x.txt")" $'one\noutput'
}

keep_local() {
    on a tools scope skills/own local
    on a settings scope env.SITE local
    on a mcp scope own local
    put "$CA/skills/own/SKILL.md" PLUM
    put "$SA" '{"env": {"SITE": "PLUM"}}'
    put "$A/.claude.json" '{"mcpServers": {"own": {"command": "sh", "args": ["PLUM"]}}}'
    put "$CB/skills/own/SKILL.md" PLUM-of-b
    carry a b
}
with_server_to_scope() { put "$A/.claude.json" '{"mcpServers": {"own": {"command": "sh"}}}'; }

test_a_local_scope_outlasts_a_rollback_and_another_vault() { # slow
    with_server_to_scope
    machines a b
    on a tools scope skills/own --global
    on b sync
    local before && before=$(tip)
    keep_local
    git -C "$VAULT" update-ref HEAD "$before"
    carry a b
    rm -r "$A/.ccsync/cache"
    on a sync
    in_no_object PLUM
    another_vault
    init a "$URL"
    init b "$URL"
    in_no_object PLUM skills/own
    on c tools scope skills/own --global
    carry a b
    in_no_object PLUM
    on a tools scope skills/own --global
    in_the_vault PLUM
}

test_the_machine_that_made_a_name_local_releases_it_for_the_others() {
    machines a b
    on a tools remove skills/own
    on b sync
    put "$CA/skills/own/SKILL.md" PLUM
    on b tools add skills/own
    on a sync
    in_no_object PLUM
    on b tools remove skills/later
    on a sync
    put "$CB/skills/later/SKILL.md" later
    on b tools add skills/later
    on a sync
    reads "$CA/skills/later/SKILL.md" later
}

test_local_scopes_of_the_first_release_are_carried_over() {
    with_server_to_scope
    machines a b
    local before && before=$(tip)
    keep_local
    rm "$CA/ccsync-private.json" "$A/.ccsync/cache/scopes-carried"
    git -C "$VAULT" update-ref HEAD "$before"
    on a status
    on a sync
    in_no_object PLUM
}

test_a_local_fact_and_its_index_line_stay() {
    shared_session
    local memory && memory=$(memory_of a "$SHOP_A")
    put "$memory/own.md" $'---\nmetadata:\n  scope: Local\n---\nPLUM'
    put "$memory/odd.md" $'---\nscope: [local\n---\nPLUM'
    put "$memory/open.md" public
    put "$memory/MEMORY.md" $'- [Own](own.md) — PLUM line\n- [Open](open.md) — for all'
    carry a b
    at_rest a b
    in_no_object PLUM own.md
    has "$memory/MEMORY.md" "PLUM line"
    reads "$(memory_of b "$SHOP_B")/open.md" public
    on a memory scope own --global
    on b sync
    has "$(memory_of b "$SHOP_B")/MEMORY.md" "PLUM line"
}

test_a_bind_takes_along_local_facts_and_real_values() {
    local secret=Tr0ub4dor-$RANDOM-x old new
    turn a "$A/notes" "$S1" one
    machines a b
    old=$(memory_of b "$B/claude-sessions/notes") new=$(memory_of b "$B/notes")
    put "$old/own.md" $'---\nscope: local\n---\nPLUM'
    put "$old/db.md" "DB_PASSWORD=$secret"
    put "$old/MEMORY.md" "Note: DB_PASSWORD=$secret"
    on b sync
    mkdir "$B/notes"
    on b bind notes "$B/notes"
    on b sync
    absent "$old"
    has "$new/own.md" PLUM
    mv "$B/notes" "$B/moved"
    on b bind notes "$B/moved"
    for new in "$new" "$(memory_of b "$B/moved")"; do
        reads "$new/db.md" "DB_PASSWORD=$secret"
        has "$new/MEMORY.md" "$secret"
    done
    at_rest b
    in_no_object PLUM "$secret"
}

test_a_local_vault_moves_out_without_what_became_private() {
    turn a "$A/skunkworks" "$S1" PLUM
    turn a "$SHOP_A" "$S2" PLUM
    turn a "$SHOP_A" "$S3" "public ACME-4711"
    put "$(memory_of a "$A/skunkworks")/k.md" PLUM
    put "$CA/skills/own/SKILL.md" PLUM
    init a
    on a ignore "$S2" --project skunkworks
    on a tools remove skills/own
    on a mask add 'ACME-\d+'
    git init -q --bare "$VAULT"
    init a "$URL"
    in_no_object PLUM skunkworks ACME-4711
    in_the_vault public
    has "$CA/skills/own/SKILL.md" PLUM
    at_rest a
}

test_no_text_is_sent_while_its_secrets_are_unknown() {
    shared_session
    turn a "$SHOP_A" "$S3" unwanted
    on a sync
    put "$SA" '{"env": {"MY_TOKEN": "plain17word42"},}'
    turn a "$SHOP_A" "$S2" "it is plain17word42"
    turn b "$SHOP_B" "$S1" two
    on b sync
    exits 3 a sync
    says "No text is sent until its secrets are known: $SA is not valid JSON"
    resumes "$FILE_A" one two
    exits 1 a purge --yes
    on a forget "$S3" --yes
    on b sync
    equal "$(copies b "$S2")$(copies b "$S3")" 00
    put "$SA" '{"env": {"MY_TOKEN": "plain17word42"}}'
    on a sync
    in_the_vault "it is"
    in_no_object plain17word42
}

test_ignore_carries_out_every_option_and_takes_no_wildcard() {
    turn a "$SHOP_A" "$S1" PLUM
    turn a "$SHOP_A" "$S2" public
    on a ignore --only "$SHOP_A" --session "$S1"
    exits 2 a ignore --project "$A/client-*"
    exits 2 a ignore --session "$S1" --session "$S2"
    with CLAUDE_CODE_SESSION_ID="$S2" -- exits 2 a ignore --undo ""
    machines a
    exits 2 a tools scope 'skills/secret-*' local
    in_no_object PLUM
    in_the_vault public
    echo "{\"session_id\": \"$S2\", \"prompt\": \"/sync-push --dry-run\"}" | on a hook UserPromptSubmit
    json "j['decision']" block
}

test_a_failed_init_leaves_the_machine_as_it_was() {
    turn a "$SHOP_A" "$S1" PLUM
    machines b
    local option
    for option in --only --ignore; do
        init_exits 2 a "$URL" --id a --yes $option typo
        exits 2 a sync
        says "not set up"
    done
    in_no_object PLUM
}

test_an_ignored_folder_stays_ignored_wherever_it_moves() {
    put "$A/work/memoirs/first.txt" words
    machines a
    on a ignore --project "$A/work/memoirs"
    mv "$A/work" "$A/job"
    turn a "$A/job/memoirs/deep" "$S1" PLUM
    put "$(memory_of a "$A/job/memoirs")/k.md" PLUM
    on a sync
    says "now $A/job/memoirs, and stays ignored"
    # As a move to another disk does it.
    cp -a "$A/job/memoirs" "$A/annals" && rm -r "$A/job/memoirs"
    turn a "$A/annals" "$S2" PLUM
    on a sync
    rm -r "$A/annals"
    turn a "$A/unrelated" "$S3" public
    on a sync
    in_no_object PLUM memoirs annals
    in_the_vault public
    at_rest a
}

test_an_ignored_project_is_not_named_to_an_emptied_vault() {
    turn a "$A/skunkworks" "$S1" one
    machines a
    on a ignore --project skunkworks
    rm -rf "$VAULT" "$A/.ccsync/cache" && git init -q --bare "$VAULT"
    on a sync
    in_no_object skunkworks
    at_rest a
}

test_patterns_cover_notes_and_names() {
    checkout "$A/ACME-1" https://example.invalid/team/shop.git
    turn a "$A/ACME-1/ACME-2" "$S1" one
    put "$CA/skills/ACME-3/SKILL.md" words
    on a mask add '(?i)ACME-\d+'
    git init -q --bare "$VAULT"
    init_exits 3 a "$URL" --id a --yes --note "for ACME-4"
    says "Its name holds a secret"
    rm -r "$CA/skills/ACME-3"
    git -C "$A/ACME-1" remote add fork https://example.invalid/acme-5/shop.git
    turn a "$A/ACME-1/ACME-2" "$S1" two
    on a sync
    at_rest a
    in_no_object ACME-{1..4} acme-{1..5}
    machines b
    resumes "$(find "$CB/projects" -name "$S1.jsonl")" one two
}

test_forget_takes_the_prompts_out_of_the_history() {
    shared_session
    local folder paste='"pastedContents": {"1": {"contentHash": "e4d5"}}'
    for folder in "$CA" "$CB"; do
        put "$folder/history.jsonl" "{\"display\": \"PLUM\", $paste, \"sessionId\": \"$S1\"}
{\"display\": \"about $S1\", \"sessionId\": \"$S2\"}"
        put "$folder/paste-cache/e4d5.txt" PLUM
    done
    rm "$FILE_B"
    on a forget "$S1" --yes
    on b sync
    for folder in "$CA" "$CB"; do
        reads "$folder/history.jsonl" "{\"display\": \"about $S1\", \"sessionId\": \"$S2\"}"
        absent "$folder/paste-cache/e4d5.txt"
    done
    at_rest a b
}

test_an_edit_to_a_copy_is_saved_also_after_the_state_is_lost() {
    shared_session
    put "$(memory_of a "$SHOP_A")/vpn.md" $'---\nscope: a\n---\nbody'
    carry a b
    echo EDITED >>"$B/.ccsync/memory/shop/vpn.md"
    rm -r "$B/.ccsync/"{cache,synced}
    on b sync
    has "$(sed -n 's/.*What it said is in \(.*\)\.$/\1/p' "$ERR")" EDITED
}

test_yes_never_takes_another_computers_default_id() {
    git init -q --bare "$VAULT"
    on a init --no-hooks --yes "$URL"
    on b init --no-hooks --yes "$URL"
    rm -r "$A/.ccsync" "$B/.ccsync"
    on b init --no-hooks --yes "$URL"
    on a init --no-hooks --yes "$URL"
    on a machines --json
    json "[(row['home'], row['here']) for row in sorted(j, key=lambda row: row['home'])]" "[('$A', True), ('$B', False)]"
}

test_a_retired_machine_that_comes_back_is_announced_on_both_sides() {
    machines a b
    on a machines --forget b
    on b sync
    says "joins again"
    on a sync
    says "machine b: It was retired, but has synced since"
    at_rest a b
    never_says Note
}

test_the_reply_line_works_as_printed() {
    on a chat new --as ann --json
    local channel words && channel=$(helper json "$OUT" "j['channel']")
    on a chat join "$channel" --as bob
    on a chat send "$channel" --as ann --to bob --type request "Which port?"
    on a chat read "$channel" --as bob
    read -ra words < <(sed -n 's/^Answer once, with: //p' "$OUT")
    on a "${words[@]}"
}
