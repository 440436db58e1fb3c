# shellcheck shell=bash source-path=SCRIPTDIR
# One class and one line make a kind of data that every command covers.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
source "$HERE/setup_lib.sh"

test_a_toy_kind_is_synced_shown_masked_purged_forgotten_and_checked() {
    shared_session
    PROGRAM=$HERE/../helpers/toy_kind.py
    put "$CA/notes/$S1.json" '{"about": "PLUM"}'
    put "$CA/notes/other.json" '{"ticket": "ACME-1", "password": "Tr0ub4dor-and-3"}'
    on a status
    says "note other.json: leaves"
    on a push notes
    on b sync
    has "$CB/notes/other.json" ACME-1
    on a mask add 'ACME-\d+'
    on a forget "$S1" --yes
    on a purge --yes
    git -C "$VAULT" gc -q --prune=now
    rm -r "$B"
    in_no_object PLUM ACME-1 Tr0ub4dor
    on a doctor
    edit_vault put notes/other.json '{'
    on a sync
    exits 1 a doctor
    says "notes/other.json is damaged"
}
