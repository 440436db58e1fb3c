# shellcheck shell=bash source-path=SCRIPTDIR
# Skills, commands and the other files of a set-up.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"
source "$HERE/setup_lib.sh"
INIT_FLAGS+=(--no-hooks)

test_the_allowlist_travels_and_nothing_else() {
    local name secret
    local listed=(CLAUDE.md rules/r.md skills/s/SKILL.md skills/s/run.sh commands/c.md agents/a.md hooks/h.sh
        output-styles/o.md keybindings.json line.sh key-helper)
    local unlisted=(.credentials.json history.jsonl shell-snapshots/s.sh cache/c plugins/cache/p/x notes/n.md
        settings.local.json skills/s/.venv/bin/python skills/s/node_modules/m/i.js skills/s/.env key.txt denied.sh)
    secret=$(new_secret)
    for name in "${listed[@]}"; do put "$CA/$name" "#!/bin/sh"$'\n'": $name →"; done
    for name in "${unlisted[@]}"; do put "$CA/$name" "$secret"; done
    chmod +x "$CA/skills/s/run.sh"
    put "$SA" "{\"statusLine\": {\"type\": \"command\", \"command\": \"sh $CA/line.sh\"}}"
    edit "$SA" "j['apiKeyHelper'] = '~/.claude/key-helper ~/.claude/key.txt'"
    edit "$SA" "j['permissions'] = {'deny': ['Read(~/.claude/denied.sh)']}"
    machines a
    in_no_object key-helper
    on a settings scope apiKeyHelper --global
    with LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0 -- init_exits 3 b --id b --yes "$URL"
    says "New from a"
    says hooks/h.sh
    says "key.txt is not on this machine"
    for name in "${listed[@]}"; do cmp "$CA/$name" "$CB/$name"; done
    for name in "${unlisted[@]}"; do absent "$CB/$name"; done
    put "$CB/key.txt" own && on b sync
    has "$SB" key-helper
    in_no_object "$secret"
    test -x "$CB/skills/s/run.sh"
    test ! -x "$CB/CLAUDE.md"
    chmod -x "$CB/skills/s/run.sh"
    carry b a
    test ! -x "$CA/skills/s/run.sh"

    exits 2 a tools add .credentials.json
    exits 2 a tools add ../.ssh
    on a tools add notes
    on a tools remove rules
    on a tools scope agents --here
    put "$CA/rules/r.md" private
    carry a b
    exists "$CB/notes/n.md"
    has "$CB/rules/r.md" "rules/r.md →"
    absent "$CB/agents/a.md"
    on b tools --json
    json "[r['state'] for r in j if r['name'] == 'agents/a.md']" "['elsewhere']"
    on b tools scope agents --global
    exists "$CB/agents/a.md"
    carry a b
    at_rest a b
}

test_links_are_written_through_and_odd_names_are_named() {
    put "$CA/CLAUDE.md" one
    put "$CA/skills/s/SKILL.md" one
    put "$B/dotfiles/CLAUDE.md" one
    mkdir -p "$CB" "$B/dotfiles/skills"
    ln -s "$B/dotfiles/CLAUDE.md" "$B/dotfiles/skills" "$CB"
    machines a b
    on b config dotfiles sync && on b sync
    put "$CA/CLAUDE.md" two
    carry a b
    test -L "$CB/CLAUDE.md" -a -L "$CB/skills"
    reads "$B/dotfiles/CLAUDE.md" two
    reads "$B/dotfiles/skills/s/SKILL.md" one

    mv "$B/dotfiles" "$B/away"
    exits 3 b sync
    says "leads nowhere"
    mv "$B/away" "$B/dotfiles"

    put "$CA/skills/s/skill.md" twin
    [[ $(cat "$CA/skills/s/SKILL.md") == one ]] || skip "this disk ignores case"
    put "$CA/skills/s/fine.md" fine
    exits 3 a sync
    says "only by case"
    on b sync
    absent "$CB/skills/s/skill.md"
    reads "$CB/skills/s/SKILL.md" one
    exists "$CB/skills/s/fine.md"
    mv "$CA/skills/s/SKILL.md" "$SANDBOX"
    carry a b
    equal "$(ls "$CB/skills/s")" $'fine.md\nskill.md'

    put "$CA/rules/naïve.md" one
    on a sync
    if [[ $OSTYPE == linux* ]]; then
        with LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0 -- exits 3 b sync
        says "cannot spell"
        on b sync
        with LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0 -- exits 3 b sync
    fi
    carry b a
    equal "$(ls "$CA/rules") $(ls "$CB/rules")" "naïve.md naïve.md"

    # Behind a link nothing is deleted, so a folder could not become a file there.
    rm "$CB/skills" && mv "$B/dotfiles/skills" "$CB"
    rm "$CA/skills/s/fine.md"
    put "$CA/skills/s/fine.md/inner" inner
    carry a b
    reads "$CB/skills/s/fine.md/inner" inner
    rm -r "$CA/skills/s/fine.md"
    put "$CA/skills/s/fine.md" again
    carry a b
    reads "$CB/skills/s/fine.md" again

    edit_vault put tools/.credentials.json planted
    on b sync
    absent "$CB/.credentials.json"
}

test_deletions_travel_but_a_lost_folder_asks() {
    local name
    for name in one two three four; do put "$CA/skills/$name/SKILL.md" $name; done
    machines a b
    rm -r "$CA/skills/one" "$CA/skills/two"
    put "$CB/skills/two/SKILL.md" edited
    carry a b
    on a sync
    absent "$CB/skills/one"
    reads "$CA/skills/two/SKILL.md" edited

    # What arrives in the lost folder must not make the rest look deleted on purpose.
    rm -r "$CA/skills"
    put "$CB/skills/five/SKILL.md" five
    on b sync
    exits 3 a sync
    says "missing or empty"
    exits 3 a sync
    on b sync
    exists "$CB/skills/three/SKILL.md"
    on a resolve skills --theirs
    diff -r -x claude-chat -x 'ccsync*' "$CA/skills" "$CB/skills"

    rm -r "$CA"/skills/*
    exits 3 a sync
    on a resolve skills --mine
    on b sync
    equal "$(find "$CB/skills" -type f -not -path "*/claude-chat/*" -not -path "*/ccsync-history/*")" ""
    at_rest a b
}

test_a_conflict_is_the_users_to_settle() {
    INIT_FLAGS=("${INIT_FLAGS[@]:0:${#INIT_FLAGS[@]}-1}")
    put "$CA/CLAUDE.md" base
    machines a b
    on b config start-budget 50
    put "$CA/CLAUDE.md" "from a"
    put "$CA/skills/new/SKILL.md" new
    put "$CB/CLAUDE.md" "from b"
    on a sync
    start b
    says CLAUDE.md
    exists "$CB/skills/new/SKILL.md"
    worker_ends b
    exits 3 b sync
    on b status --json
    says CLAUDE.md
    on b diff
    says "-from a"
    says "+from b"
    equal "$(grep -rlx "from a" "$CB" || true)" ""
    exits 2 b resolve CLAUDE.md
    exits 2 b resolve other.md --mine
    on b resolve "$CB/CLAUDE.md" --mine
    on a sync
    reads "$CA/CLAUDE.md" "from b"

    put "$CC/CLAUDE.md" "from c"
    init_exits 3 c "$URL" --id c --yes
    on a sync
    reads "$CA/CLAUDE.md" "from b"
    reads "$CC/CLAUDE.md" "from c"
    on c resolve CLAUDE.md --theirs
    reads "$CC/CLAUDE.md" "from b"
    on c undo
    reads "$CC/CLAUDE.md" "from c"
}

test_undo_takes_back_the_last_pull_for_good() {
    put "$CA/CLAUDE.md" old
    put "$CA/rules/gone.md" gone
    put "$CA/rules/later.md" old
    put "$SA" '{"model": "old", "permissions": {"allow": ["Read"]}}'
    put "$A/.claude.json" '{"mcpServers": {}}'
    chmod +x "$CA/rules/gone.md"
    machines a b
    put "$CA/CLAUDE.md" new
    put "$CA/rules/later.md" new
    put "$CA/agents/new.md" new
    put "$CA/rules/added.md" new
    rm "$CA/rules/gone.md"
    put "$SA" '{"model": "new", "permissions": {"allow": ["Edit"]}}'
    put "$A/.claude.json" '{"mcpServers": {"new": {"command": "sh"}}}'
    carry a b
    put "$CB/rules/later.md" mine
    put "$CB/rules/added.md" mine
    on b undo --dry-run
    says CLAUDE.md
    reads "$CB/CLAUDE.md" new
    exits 3 b undo
    says "The earlier version is"
    says "The pull added it"
    carry b a
    reads "$CB/CLAUDE.md" old
    reads "$CA/CLAUDE.md" new
    reads "$CB/rules/later.md" mine
    test -x "$CB/rules/gone.md"
    absent "$CA/rules/gone.md"
    absent "$CB/agents/new.md"
    exists "$CA/agents/new.md"
    holds "$SB" "j['model'], j['permissions']" "('old', {'allow': ['Read']})"
    holds "$SA" "j['model'], j['permissions']" "('new', {'allow': ['Edit']})"
    holds "$B/.claude.json" "j['mcpServers']" "{}"
    at_rest a b
    on b resolve CLAUDE.md --theirs
    reads "$CB/CLAUDE.md" new
}

test_a_scope_finds_a_skill_by_its_name_and_refuses_a_typo() {
    machines a
    put "$CA/skills/diary/SKILL.md" PINEAPPLE
    exits 2 a tools scope dairy local
    on a tools scope diary local
    says skills/diary
    in_no_object PINEAPPLE
    on a settings scope modle local
    says "Nothing has that name yet"
}

test_a_scope_does_not_empty_a_linked_folder() {
    put "$CA/skills/tidy/SKILL.md" tidy
    put "$B/dotfiles/tidy/SKILL.md" tidy
    mkdir -p "$CB/skills"
    ln -s "$B/dotfiles/tidy" "$CB/skills/tidy"
    machines a b
    on b config dotfiles sync && on b sync
    on a tools scope skills/tidy --here
    on b sync
    says "linked folder"
    reads "$B/dotfiles/tidy/SKILL.md" tidy
    at_rest a b
}

test_a_secret_in_a_utf16_file_stays() {
    machines a
    echo "API_KEY=$(new_secret)" | iconv -t UTF-16 >"$CA/CLAUDE.md"
    exits 3 a sync
    says "holds a secret"
}
