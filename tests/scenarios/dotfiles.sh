# shellcheck shell=bash source-path=SCRIPTDIR
# Files that another tool manages, the plugin that keeps settings.json clean, and code that waits for approval.
source "$(dirname "${BASH_SOURCE[0]}")/hooks_lib.sh"
source "$HERE/setup_lib.sh"

commit() { git -C "$1" add -A && git -C "$1" commit -qm "$2"; }
is_clean() { equal "$(git -C "$1" status --porcelain)" ""; }

test_links_into_a_repository_are_left_to_it() {
    local repo=$B/config name
    checkout "$repo" && put "$repo/CLAUDE.md" mine && put "$repo/settings.json" '{"model": "haiku"}' && commit "$repo" one
    put "$repo/skills/s/SKILL.md" mine && commit "$repo" two
    mkdir -p "$CB/skills" "$repo/commands"
    for name in CLAUDE.md settings.json skills/s commands; do ln -s "$repo/$name" "$CB/$name"; done
    put "$CA/CLAUDE.md" theirs && put "$SA" '{"language": "French"}'
    put "$CA/skills/s/SKILL.md" theirs && put "$CA/skills/free/SKILL.md" free
    machines a b
    says "CLAUDE.md, commands, settings.json, skills/s: left to the tool that manages $repo"
    exists "$CB/skills/free/SKILL.md" && exists "$CB/commands/sync-pull.md"
    is_clean "$repo"
    git -C "$repo" checkout -q HEAD~
    carry b a
    reads "$CA/skills/s/SKILL.md" theirs && lacks "$SA" haiku
    git -C "$repo" checkout -q -
    on b config dotfiles sync
    exits 3 b sync
    has "$repo/settings.json" French
    test -L "$SB"
}

test_a_tracked_folder_and_chezmois_copies_are_left_alone() { # slow
    checkout "$B/config" && put "$B/config/claude/CLAUDE.md" mine && commit "$B/config" one
    ln -s config/claude "$CB"
    put "$C/.local/share/chezmoi/private_dot_claude/CLAUDE.md.tmpl" mine && put "$CC/CLAUDE.md" mine
    put "$CA/CLAUDE.md" theirs && put "$CA/rules/r.md" rule
    machines a b c
    says chezmoi
    local folder
    for folder in "$CB" "$CC"; do reads "$folder/CLAUDE.md" mine && exists "$folder/rules/r.md"; done
    test -L "$CB"
    git -C "$B/config" status --porcelain -uall >untracked
    has untracked rules/r.md && lacks untracked skills
}

test_the_hooks_are_a_plugin_and_no_event_fires_twice() {
    printf '\xef\xbb\xbf{ "model":   "opus" }\r\n' >original
    mkdir -p "$CA" && cp original "$SA"
    machines a
    cmp original "$SA"
    on a config hooks-in settings
    absent "$CA/skills/ccsync" && cp "$SA" with-hooks
    on a config hooks-in plugin
    cmp original "$SA"
    in_no_object "$A/.ccsync"
    cp with-hooks "$SA"
    with FROM_SETTINGS=1 -- start a
    equal "$(cat "$OUT")" ""
    start a
    says "this machine is a"
    worker_ends a
    on a sync
    lacks "$SA" ccsync
}

test_a_read_only_skills_folder_gets_no_plugin() { # slow
    mkdir -p "$SANDBOX/store/skills" "$CA" && chmod 555 "$SANDBOX/store/skills" && ln -s "$SANDBOX/store/skills" "$CA/skills"
    machines a
    equal "$(ls "$SANDBOX/store/skills")" ""
    has "$SA" ccsync.hooks
}

test_code_waits_for_approval() {
    put "$CA/s/check.sh" 'echo first'
    put "$SA" '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo old"}]}]}}'
    machines a b
    start b
    says "New from a, and able to run code here"
    worker_ends b
    on b config trust ask
    put "$SA" '{"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh ~/.claude/s/check.sh"}]}]}}'
    put "$A/.claude.json" '{"mcpServers": {"srv": {"command": "sh"}}}' && put "$CA/skills/m/hooks/register.js" 'mod()'
    on a sync
    exits 3 b sync
    says "From a, and waiting for \`ccsync approve\`"
    has "$SB" opus && has "$SB" 'echo old' && lacks "$SB" check.sh
    absent "$CB/s" && absent "$B/.claude.json" && absent "$CB/skills/m"
    exits 2 b approve
    says "+echo first" && says "mcp srv, from a" && says "+mod()"
    absent "$CB/s"
    on b approve --yes
    has "$SB" check.sh && lacks "$SB" 'echo old' && has "$B/.claude.json" srv
    put "$CA/s/check.sh" 'echo second' && on a sync
    exits 3 b sync
    reads "$CB/s/check.sh" 'echo first'
}

test_work_waits_for_approval() { # slow
    git init -q --bare origin.git && checkout "$SHOP_A" "$SANDBOX/origin.git" && put "$SHOP_A/f" f && commit "$SHOP_A" one
    git -C "$SHOP_A" push -q origin main && git clone -q origin.git "$SHOP_B"
    git -C "$SHOP_A" remote set-url origin "$ORIGIN" && git -C "$SHOP_B" remote set-url origin "$ORIGIN"
    started_in b "$SHOP_B" && put "$SHOP_A/Makefile" 'run me' && turn a "$SHOP_A" "$S1" one
    machines a b
    on b config trust ask
    exits 3 b work apply shop
    says "waits for \`ccsync approve\`"
    absent "$SHOP_B/Makefile"
    on b approve --yes
    says "+run me"
    on b work apply shop
    exists "$SHOP_B/Makefile"
}

test_tracked_memory_and_a_skill_linked_file_by_file_are_left_alone() { # slow
    checkout "$CB" && put "$CB/agent-memory/ag/p.md" mine && commit "$CB" one
    put "$B/dotfiles/SKILL.md" mine && put "$B/dotfiles/claude.json" '{}'
    mkdir -p "$CB/skills/k" && ln -s "$B/dotfiles/SKILL.md" "$CB/skills/k" && ln -s dotfiles/claude.json "$B/.claude.json"
    put "$CA/agent-memory/ag/p.md" theirs && put "$CA/agent-memory/free/f.md" free
    put "$CA/skills/k/SKILL.md" theirs && put "$CA/skills/k/extra.md" theirs
    put "$A/.claude.json" '{"mcpServers": {"db": {"command": "sh"}}}'
    machines a b
    says "agent-memory/ag: left to" && says "skills/k, .claude.json: left to"
    exists "$CB/agent-memory/free/f.md" && absent "$CB/skills/k/extra.md" && reads "$B/.claude.json" '{}'
    rm "$CB/agent-memory/ag/p.md"
    carry b a
    reads "$CA/agent-memory/ag/p.md" theirs
}
