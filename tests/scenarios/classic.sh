# shellcheck shell=bash source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
source "$HERE/setup_lib.sh"

OLD=$SANDBOX/old
S4=44444444-4444-4444-8444-444444444444 S5=55555555-5555-4555-8555-555555555555
MEMORY_A=$(holder a "$A")/memory MEMORY_B=$(holder b "$B")/memory

at() { FIELDS="{\"timestamp\": \"$(date -u +%F)T00:$1:00.000Z\"}" helper turn "${@:2}"; } # MINUTE FILE CWD PROMPTS...
old() { echo "$OLD/sessions/$1/$2.jsonl"; }
pushed() { mkdir -p "$OLD/sessions/$2" && sed "s|$SHOP_A|{{P:$2}}|g" "$1" >"$(old "$2" "$3")"; } # FILE KEY SESSION
fact() { put "$OLD/memory/facts/$1.md" $'---\nname: '"$1"$'\nmetadata:\n  scope: '"$2"$'\n  index_title: About '"$1"$'\n  index_hook: mind it\n---\n'"$1"; }
hook() { echo "{\"hooks\": [{\"type\": \"command\", \"command\": \"$1\"}]}"; }
all_resumed() { for file in "$1"/*.jsonl; do helper said "$file" | paste -sd' ' -; done | sort | paste -sd, -; }

old_vault() {
    mkdir -p "$SHOP_A" "$SHOP_B" "$OLD"/tools/{skills,commands} "$OLD/memory/facts"
    git init -q --bare "$VAULT"
    put "$OLD/machines/a.json" "{\"machine_id\": \"a\", \"os\": \"linux\", \"home\": \"$A\"}"
    put "$OLD/project-map/a.json" "{\"machine_id\": \"a\", \"paths\": {\"shop\": \"$SHOP_A\", \"cron-2\": \"$A/jobs\"}}"
    put "$OLD/machines.json" "{\"b\": {\"os\": \"linux\", \"home\": \"$B\"}}"
    put "$OLD/project-map.json" "{\"shop\": {\"b\": \"$SHOP_B\"}}"
    put "$CA/ccsync-machine.json" '{"machine_id": "a"}'
    put "$CB/ccsync-machine.json" '{"machine_id": "b"}'
}

test_every_branch_resumes_whole_on_two_machines() {
    old_vault
    local mine work=$SANDBOX/work/$S2.jsonl before
    # This machine has the full start of $S1, and the old vault a slimmed copy that goes further.
    mine=$(transcript a "$SHOP_A" "$S1")
    at 01 "$mine" "$SHOP_A" screenshot
    cp "$mine" "$SANDBOX/full"
    pushed "$mine" shop "$S1"
    sed -i.bak s/screenshot/slimmed/ "$(old shop "$S1")" && rm "$(old shop "$S1").bak"
    at 02 "$(old shop "$S1")" '{{P:shop}}' 'see {{P:shop}}/x'
    # $S2 has a rewind, two merged sides, and a third under another key.
    at 01 "$work" "$SHOP_A" start
    cp "$work" "$work.0" && at 02 "$work.0" "$SHOP_A" typo
    cp "$work" "$work.1" && at 03 "$work.1" "$SHOP_A" fixed
    cp "$work.1" "$work.2" && cp "$work.1" "$work.3"
    at 10 "$work.1" "$SHOP_A" desk && at 20 "$work.2" "$SHOP_A" laptop && at 30 "$work.3" "$SHOP_A" third
    awk '!seen[$0]++' "$work".[012] >"$work"
    pushed "$work" shop "$S2" && pushed "$work.3" shop-2 "$S2"
    at 01 "$(old blog "$S3")" '{{P:blog}}' unbound
    before=$(helper fingerprint "$OLD")

    init_exits 0 a "$URL" --yes
    says "This machine is a."
    local state && state=$(tip && helper fingerprint "$CA")
    on a import "$OLD" --dry-run
    says "a hidden branch of $S2"
    exits 2 a import "$OLD"
    equal "$(tip && helper fingerprint "$CA")" "$state"

    on a import "$OLD" --yes
    says "taken for a rewind in: $S2"
    head -c "$(wc -c <"$SANDBOX/full")" "$mine" | cmp - "$SANDBOX/full"
    local branches="start fixed desk,start fixed laptop,start fixed third"
    equal "$(all_resumed "${mine%/*}")" "screenshot see $SHOP_A/x,$branches"
    resumes "$(transcript a "$A/claude-sessions/blog" "$S3")" unbound
    state=$(tip)
    on a import "$OLD" --yes
    equal "$(tip)" "$state"

    init_exits 0 b "$URL" --yes
    on b import "$OLD" --yes
    never_says Imported
    equal "$(all_resumed "$(holder b "$SHOP_B")")" "screenshot see $SHOP_B/x,$branches"
    on a sync
    at_rest a b
    equal "$(helper fingerprint "$OLD")" "$before"
}

test_two_machines_that_joined_first_end_with_one_project_and_no_duplicates() {
    old_vault
    local work=$SANDBOX/work/$S1.jsonl name
    at 01 "$work" "$SHOP_A" start
    cp "$work" "$work.1" && cp "$work" "$work.2"
    at 10 "$work.1" "$SHOP_A" desk && at 20 "$work.2" "$SHOP_A" laptop
    awk '!seen[$0]++' "$work".[12] >"$work"
    pushed "$work" shop "$S1"
    # One machine has pulled the merged file, and the other has only its own side.
    put "$(transcript a "$SHOP_A" "$S1")" "$(cat "$work")"
    put "$(transcript b "$SHOP_B" "$S1")" "$(sed "s|$SHOP_A|$SHOP_B|g" "$work.1")"
    turn b "$SHOP_B" "$S2" own
    machines a b
    for name in a b; do on "$name" import "$OLD" --yes; done
    on a sync
    equal "$(all_resumed "$(holder a "$SHOP_A")")" "own,start desk,start laptop"
    equal "$(all_resumed "$(holder b "$SHOP_B")")" "own,start desk,start laptop"
    at_rest a b
}

test_the_set_up_moves_and_the_old_vault_is_untouched() {
    old_vault
    put "$OLD/tools/skills/tidy/SKILL.md" tidy
    put "$OLD/tools/commands/sync-push.md" "run ccsync.py push"
    put "$OLD/tools/CLAUDE.md" rules
    put "$OLD/tools/extra.txt" extra
    put "$OLD/tools/copied-files.json" '["extra.txt"]'
    put "$OLD/tools/host-files.json" '{"bin/backup": "global"}'
    put "$OLD/tools/settings.template.json" "{\"model\": \"opus\", \"hooks\": {\"Stop\": [$(hook '{{PYTHON}} {{VAULT}}/bin/cchook.py stop'), $(hook '{{PYTHON}} {{HOME}}/bell.py')]}}"
    put "$OLD/tools/mcp-servers.template.json" '{"db": {"command": "sh", "args": ["{{P:shop}}/db"]}, "web": {"command": "sh", "env": {"WEB_TOKEN": "{{ENV:WEB_TOKEN}}"}}}'
    put "$OLD/tools/mcp-scopes.json" '{"db": "b", "web": ["a"]}'
    fact shared global && fact laptop b
    put "$SA" "{\"hooks\": {\"Stop\": [$(hook "python3 $OLD/bin/cchook.py stop"), $(hook "$SANDBOX/programs/python3.99 $A/bell.py")]}}"
    programs python3.99
    put "$B/bell.py" pass && put "$SHOP_B/db" pass
    put "$CA/ccsync-secrets.env" WEB_TOKEN=hunter2-hunter2
    put "$MEMORY_A/MEMORY.md" $'Generated prose\n<!-- ccsync: generated -->'
    ln -s "$OLD/tools/skills" "$OLD/tools/commands" "$CA"
    ln -s "$OLD/memory/facts" "$MEMORY_A"
    local before && before=$(helper fingerprint "$OLD")

    init a "$URL"
    says "ccsync import $OLD"
    exits 3 a import "$OLD" --yes
    says "Not carried: file bin/backup"
    equal "$(find "$CA" -type l)" ""
    lacks "$CA/commands/sync-push.md" ccsync.py
    holds "$SA" "len(j['hooks']['Stop']), j['model']" "(1, 'opus')"
    holds "$A/.claude.json" "j['mcpServers']" "{'web': {'command': 'sh', 'env': {'WEB_TOKEN': 'hunter2-hunter2'}}}"
    absent "$MEMORY_A/facts/laptop.md"

    init b "$URL"
    reads "$CB/skills/tidy/SKILL.md" tidy && reads "$CB/CLAUDE.md" rules && reads "$CB/extra.txt" extra
    holds "$B/.claude.json" "j['mcpServers']" "{'db': {'command': 'sh', 'args': ['$SHOP_B/db']}}"
    has "$MEMORY_B/MEMORY.md" "[About laptop](facts/laptop.md) — mind it"
    has "$MEMORY_B/MEMORY.md" "[About shared](facts/shared.md) — mind it"
    in_no_object "bin/cchook.py stop" hunter2 "Generated prose"

    # What was deleted since does not come back.
    rm "$CB/extra.txt" && edit "$SB" "del j['model']"
    carry b a
    exits 3 a import "$OLD" --yes
    absent "$CA/extra.txt" && lacks "$SA" opus
    equal "$(helper fingerprint "$OLD")" "$before"
}

test_what_was_private_or_forgotten_stays_so() {
    old_vault
    turn a "$SHOP_A" "$S1" private-session
    turn a "$A/jobs" "$S2" private-project
    turn a "$SHOP_A" "$S3" buried-words
    turn a "$SHOP_A" "$S4" kept-words
    turn a "$SHOP_A" "$S5" public
    pushed "$(transcript a "$SHOP_A" "$S1")" shop "$S1"
    at 01 "$(old cron-2 elsewhere)" '{{P:cron-2}}' private-run
    put "$OLD/sessions/tombstones/$S3.json" '{}' && put "$OLD/sessions/tombstones/$S4.json" '{}'
    put "$CA/ccsync-ignore.json" '{"version": 1, "ignored": {'
    init_exits 1 a "$URL" --yes
    says ccsync-ignore.json
    exits 2 a sync

    put "$CA/ccsync-ignore.json" "{\"version\": 1, \"ignored\": {\"$S1\": {}, \"$S4\": {\"forgotten\": true}}, \"ignored_projects\": {\"cron-2\": \"noise\"}}"
    with CCSYNC_VAULT="$OLD" -- init a "$URL"
    on a import "$OLD" --yes
    says "Ignored here, so not carried"
    equal "$(copies a "$S3") $(copies a "$S4")" "0 1"
    in_no_object private-{session,project,run} buried-words kept-words
    has "$SANDBOX/objects" public
    on a undo
    equal "$(copies a "$S3")" 1

    # With no vault to say where a project is, its name decides.
    turn c "$C/Cron" "$S2" private-project
    put "$CC/ccsync-ignore.json" '{"ignored_projects": {"cron-2": ""}}'
    init c "$URL"
    in_no_object private-project
}

test_a_damaged_vault_gives_what_it_can() {
    old_vault
    put "$SANDBOX/outside" not-for-the-vault
    ln -s "$SANDBOX/outside" "$OLD/tools/skills/leak.md"
    put "$OLD/tools/.credentials.json" not-for-the-vault
    put "$OLD/tools/copied-files.json" '["../../outside", ".credentials.json"]'
    put "$OLD/tools/settings.template.json" '{"model": 7, "statusLine": {"type": "command", "command": "{{VAULT}}/x"}}'
    put "$OLD/tools/mcp-servers.template.json" '{'
    put "$OLD/machines/odd.json" '{"machine_id": "../Up", "os": "linux"}'
    at 01 "$(old shop "$S1")" '{{P:shop}}' sound
    printf '%s\n' '<<<<<<< HEAD' '{"uuid": "x", "parentUuid": "x", "type": "system"}' >>"$(old shop "$S1")"
    init a "$URL"
    exits 2 a import "$SHOP_A" --yes
    exits 3 a import "$OLD" --yes
    for name in leak.md ../../outside .credentials.json model statusLine mcp-servers "line is damaged"; do says "$name"; done
    resumes "$(transcript a "$SHOP_A" "$S1")" sound
    absent "$SA" && absent "$CA/.credentials.json"
    in_no_object not-for-the-vault
    on a machines
    says up-
}
