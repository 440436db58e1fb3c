# shellcheck shell=bash source-path=SCRIPTDIR
# Only what is plainly part of the work goes unasked.
source "$(dirname "${BASH_SOURCE[0]}")/work_lib.sh"

writes() { put "$WA/$1" "$2" && uses a "$WA" "$S1" Write "{\"file_path\": \"$WA/$1\"}"; } # NAME TEXT, by a's model

test_data_and_credentials_wait_for_the_users_word() {
    project_on_a
    git clone -q "$PROJECT" "$WB" && started_in b "$WB" && git init -q --bare "$VAULT"
    local name
    for name in customers.csv dump.sql "Chrome Passwords.csv" master.key .env.production x.tfstate out.log; do
        put "$WA/$name" PLUM
    done
    put "$WA/new.py" code && writes table.csv "by the model" && writes deploy.pem PLUM
    init a "$URL" --dry-run
    says "unfinished work" && says "checkouts are $WA" && says "    new.py" && says "    table.csv" && says customers.csv
    machines a b
    in_no_object PLUM
    resume_on b
    says "This stayed on a" && says "master.key" && reads "$WB/new.py" code && reads "$WB/table.csv" "by the model"
    ga add customers.csv && put "$WA/others.csv" PEAR
    (cd "$WA/src" && on a work allow ../master.key ../out.log)
    leave_a && resume_on b
    reads "$WB/customers.csv" PLUM && reads "$WB/master.key" PLUM && reads "$WB/out.log" PLUM && absent "$WB/dump.sql"
    in_no_object PEAR
    put "$WB/table.csv" of-b && put "$WB/master.key" of-b && leave_b && resume_on a
    reads "$WA/table.csv" of-b && reads "$WA/master.key" of-b && reads "$WA/dump.sql" PLUM
}

test_a_folder_that_is_allowed_keeps_its_credentials() { # slow
    two_checkouts
    put "$WA/data/a.csv" rows && put "$WA/data/id_rsa" PLUM && put "$WA/.env" PLUM
    exits 2 a work allow "$WA/.env"
    says "Git ignores"
    exits 2 a work allow "$WA/nothing"
    on a work allow "$WA/data"
    put "$WA/data/b.csv" later && leave_a && resume_on b
    reads "$WB/data/a.csv" rows && reads "$WB/data/b.csv" later
    in_no_object PLUM
}

test_a_heap_of_build_products_changes_no_snapshot() { # slow
    two_checkouts
    on a config work-folder-files 30
    touch "$WA"/src/p{1..40}.o && put "$WA/mine.md" notes
    local number before
    for number in {1..40}; do echo "$number" >"$WA/src/g$number.js"; done
    leave_a
    says "*.js, *.o" && says "1 changed file"
    before=$(tip) && touch "$WA"/src/q{1..9}.o && echo more >>"$WA/src/p1.o"
    on a sync
    equal "$(tip)" "$before"
    on a config work-total-files 2
    put "$WA/one" x && put "$WA/two" "the longest of them" && leave_a
    says "two (over the limits)"
}

test_a_tracked_file_that_keeps_growing_the_vault_is_named() { # slow
    two_checkouts
    head -c 4000000 /dev/urandom >"$WA/old" && leave_a
    head -c 4000000 /dev/urandom >"$WA/old" && leave_a
    never_says "have added"
    head -c 4000000 /dev/urandom >"$WA/old" && leave_a
    says "new versions of old have added 11 MB"
    on a status
    says "new versions of old"
}

test_the_sandboxs_placeholders_neither_travel_nor_block() { # slow
    two_checkouts
    (umask 333 && touch "$WA"/{.bashrc,.profile} "$WB"/{.bashrc,.mcp.json,.vscode})
    put "$WA/.mcp.json" '{}' && put "$WA/.vscode/tasks.json" '{}' && ga add .mcp.json .vscode && leave_a
    never_says .bashrc
    resume_on b
    says "is now as a left it" && absent "$WB/.profile"
    reads "$WB/.mcp.json" '{}' && reads "$WB/.vscode/tasks.json" '{}' && equal "$(stat -c %A "$WB/.mcp.json" | cut -c3)" w
    on b undo
    reads "$WB/.vscode" "" && reads "$WB/.mcp.json" ""
}

test_a_file_that_only_its_owner_can_read_arrives_so() { # slow
    two_checkouts
    put "$WA/diary.md" mine && put "$WA/open.md" all && put "$WA/one" edit && chmod 600 "$WA"/{diary.md,one}
    leave_a && resume_on b
    equal "$(stat -c %a "$WB"/{diary.md,one,open.md} | xargs)" "600 600 $(stat -c %a "$WB/two")"
}

test_claude_codes_folder_and_ccsyncs_are_never_work() { # slow
    machines a
    put "$CA/plugins/notes.md" PLUM && put "$A/.ccsync/mine.md" PLUM && put "$A/dots/todo.md" PEAR
    checkout "$CA" && turn a "$CA" "$S1" one && on a sync
    never_says "work "
    rm -rf "$CA/.git" && mv "$CA" "$A/dots/claude" && ln -s dots/claude "$CA"
    checkout "$A/dots" && git -C "$A/dots" add claude/plugins && turn a "$A/dots" "$S2" two && on a sync
    says "1 changed file"
    in_no_object PLUM
    has "$SANDBOX/objects" ccsync.json && vault_has PEAR work
}

test_an_upgraded_machine_is_told_once_what_would_no_longer_go() { # slow
    project_on_a
    put "$WA/master.key" PLUM && put "$WA/new.py" code
    as_release 41e1660 machines a
    vault_has PLUM work
    leave_a
    says "sent master.key from $WA, which would no longer go" && says "ccsync purge"
    put "$WA/new.py" more && leave_a
    never_says "no longer go"
    on a purge --yes
    git -C "$VAULT" gc -q --prune=now
    in_no_object PLUM
}

test_a_version_that_never_got_there_is_not_replaced_by_an_edit_made_there() { # slow
    two_checkouts
    git clone -q "$PROJECT" "$C/shop" && started_in c "$C/shop" && machines c
    put "$WA/one" monday && leave_a && resume_on b
    chmod 0 "$WB/one" && as_a_user leave_b && resume_on c
    put "$C/shop/one" "DB_PASSWORD=$(new_secret)" && turn c "$C/shop" "$S1" more && on c sync
    put "$C/shop/one" "made without monday" && turn c "$C/shop" "$S1" more && on c sync
    untouched "$WA" resume_on a
    says "changes of its own, in one"
}

test_a_file_that_is_held_blocks_no_later_arrival() { # slow
    two_checkouts
    put "$WA/one" monday && put "$WA/two" monday && leave_a && resume_on b
    put "$WA/one" "DB_PASSWORD=$(new_secret)" && put "$WA/two" tuesday && leave_a && resume_on b
    put "$WA/three" wednesday && leave_a && resume_on b
    reads "$WB/three" wednesday && reads "$WB/one" monday
    put "$WA/one" thursday && leave_a && resume_on b
    says "is now as a left it" && alike "$WB"
}

test_an_edit_made_here_to_a_file_that_is_held_there_is_never_replaced() { # slow
    two_checkouts
    put "$WB/one" of-b
    put "$WA/one" "DB_PASSWORD=$(new_secret)" && put "$WA/two" tuesday && leave_a && resume_on b
    put "$WA/one" thursday && leave_a && resume_on b
    reads "$WB/one" of-b
}

test_a_write_that_failed_makes_no_file_part_of_the_work() { # slow
    two_checkouts
    put "$WA/customers.csv" PLUM
    uses a "$WA" "$S1" Edit "{\"file_path\": \"$WA/customers.csv\"}" "Error: no such text"
    on a sync
    in_no_object PLUM
}

test_a_file_that_another_machine_ignores_is_not_replaced_by_a_third() { # slow
    two_checkouts
    git clone -q "$PROJECT" "$C/shop" && started_in c "$C/shop" && machines c
    put "$WA/notes.md" of-a && leave_a && resume_on b
    echo notes.md >>"$WB/.git/info/exclude" && put "$WB/two" of-b && leave_b && resume_on a && resume_on c
    put "$C/shop/notes.md" of-c && turn c "$C/shop" "$S1" more && on c sync
    resume_on a
    reads "$WA/notes.md" of-a
}
