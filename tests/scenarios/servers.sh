# shellcheck shell=bash source-path=SCRIPTDIR
# MCP servers, from and to ~/.claude.json.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
source "$HERE/setup_lib.sh"

JA=$A/.claude.json JB=$B/.claude.json

test_servers_travel_without_secrets_or_account_data() {
    local s
    s=$(new_secret)
    put "$JA" '{"oauthAccount": {"emailAddress": "private@example.invalid"}}'
    edit "$JA" "j['mcpServers'] = {
        'cli': {'command': 'sh', 'args': ['--api-key', 'a$s'], 'env': {'DB_PASSWORD': 'e$s', 'MODE': 'fast'}},
        'web': {'type': 'http', 'url': 'https://example.invalid/?token=u$s', 'headers': {'Authorization': 'Bearer h$s'}}}"
    put "$JB" '{"userID": "bee", "numStartups": 3}'
    machines a
    init_exits 3 b "$URL" --id b --yes
    says DB_PASSWORD
    says secrets.env
    says "New from a"
    holds "$JB" "list(j), j['userID'], j['mcpServers']['cli']['env']['MODE']" "(['userID', 'numStartups', 'mcpServers'], 'bee', 'fast')"
    grep -o '[$]{[A-Z_]*}' "$JB" | tr -d '{$}' | grep -v DB_PASSWORD | sed "s/\$/=file$s/" >"$B/.ccsync/secrets.env"
    with "DB_PASSWORD=own$s" -- on b sync
    holds "$JB" "j['mcpServers']['web']['headers']" "{'Authorization': 'Bearer file$s'}"
    edit "$JB" "j['mcpServers']['cli']['env']['MODE'] = 'slow'"
    carry b a
    holds "$JA" "j['mcpServers']['cli']['env']" "{'DB_PASSWORD': 'e$s', 'MODE': 'slow'}"
    holds "$JB" "j['mcpServers']['cli']['env']['DB_PASSWORD']" "own$s"
    in_no_object "$s" private@example.invalid numStartups
    at_rest a b
}

test_a_secret_given_later_by_the_environment_is_filled_in() {
    local s
    s=$(new_secret)
    put "$JA" "{\"mcpServers\": {\"cli\": {\"command\": \"sh\", \"env\": {\"DB_PASSWORD\": \"$s\"}}}}"
    machines a
    init_exits 3 b "$URL" --id b --yes
    edit "$JB" "j['mcpServers']['cli']['args'] = ['-e']"
    exits 3 b sync
    on a sync
    holds "$JA" "j['mcpServers']['cli']['env']['DB_PASSWORD'], j['mcpServers']['cli']['args']" "('$s', ['-e'])"
    with "DB_PASSWORD=own$s" -- on b sync
    on b sync
    has "$JB" "own$s"
}

test_scopes_projects_and_missing_programs() {
    checkout "$SHOP_A" "$ORIGIN"
    checkout "$SHOP_B" "$ORIGIN"
    started_in b "$SHOP_B"
    turn a "$SHOP_A" "$S1" one
    put "$JA" "{\"mcpServers\": {\"rare\": {\"command\": \"no-such-program\"}, \"all\": {\"command\": \"sh\"}},
        \"projects\": {\"$SHOP_A\": {\"hasTrustDialogAccepted\": true, \"mcpServers\": {\"db\": {\"command\": \"sh\"}}}}}"
    machines a
    init_exits 3 b "$URL" --id b --yes
    says "no-such-program is not on this machine"
    holds "$JB" "list(j['mcpServers']), j['projects']" "(['all'], {'$SHOP_B': {'mcpServers': {'db': {'command': 'sh'}}}})"
    on b mcp --json
    column state "here missing here"
    exits 2 b mcp scope nothing --here
    on b mcp scope rare --not-here
    on a mcp scope all os:windows a
    on b sync
    holds "$JB" "j['mcpServers']" "{}"
    on b mcp scope all --global
    holds "$JB" "list(j['mcpServers'])" "['all']"
    edit "$JB" "j['projects']['$SHOP_B']['mcpServers'].clear()"
    carry b a
    holds "$JA" "list(j['mcpServers']), j['projects']['$SHOP_A']" "(['rare', 'all'], {'hasTrustDialogAccepted': True, 'mcpServers': {}})"
    at_rest a b
}

test_a_half_written_or_reset_file_deletes_nothing() {
    put "$JA" '{"mcpServers": {"one": {"command": "sh"}}}'
    machines a b
    edit "$JA" "j['mcpServers']['two'] = {'command': 'sh'}"
    on a sync
    put "$JB" '{"mcpServers": {"o'
    exits 3 b sync
    says "not valid JSON"
    reads "$JB" '{"mcpServers": {"o'
    put "$JB" '{"numStartups": 1}'
    exits 3 b sync
    exits 3 b sync
    on a sync
    holds "$JA" "list(j['mcpServers'])" "['one', 'two']"
    on b resolve .claude.json --theirs
    holds "$JB" "sorted(j['mcpServers'])" "['one', 'two']"
}

test_a_reset_file_that_lists_another_project_deletes_nothing() {
    mkdir -p "$A/notes"
    put "$JA" "{\"projects\": {\"$A/notes\": {\"mcpServers\": {\"db\": {\"command\": \"sh\"}}}}}"
    machines a b
    put "$JA" "{\"projects\": {\"$A/other\": {\"mcpServers\": {}}}}"
    exits 3 a sync
    on b sync
    has "$JB" '"db"'
}

test_two_servers_get_a_secret_each_and_a_stock_password_masks_nothing() {
    local s && s=$(new_secret)
    put "$JA" '{}'
    edit "$JA" "j['mcpServers'] = {n: {'command': 'sh', 'env': {'API_KEY': n + '$s'}} for n in ('one', 'two')}"
    put "$SA" '{"env": {"DB": "sql://warehouse:warehouse@db/x"}}'
    put "$CA/CLAUDE.md" "The warehouse is at one$s"
    machines a
    init_exits 3 b "$URL" --id b --yes
    says "ONE_API_KEY="
    says "TWO_API_KEY="
    says "arrived with a mask"
    has "$CB/CLAUDE.md" "The warehouse is at {{SECRET:"
    put "$B/.ccsync/secrets.env" $'ONE_API_KEY=first # mine\nTWO_API_KEY="a #b"  # theirs\nDB_PASSWORD=x'
    on b sync
    holds "$JB" "[each['env']['API_KEY'] for each in j['mcpServers'].values()]" "['first', 'a #b']"
}

test_a_server_follows_a_project_whose_old_name_is_now_a_link() { # slow
    turn a "$A/shop" "$S1" one
    put "$A/.claude.json" "{\"projects\": {\"$A/shop\": {\"mcpServers\": {\"db\": {\"command\": \"sh\"}}}}}"
    machines a
    mv "$A/shop" "$A/store" && ln -s store "$A/shop"
    on a bind shop "$A/store"
    holds "$A/.claude.json" "list(j['projects']['$A/store']['mcpServers'])" "['db']"
    at_rest a
}
