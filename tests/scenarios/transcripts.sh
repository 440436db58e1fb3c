# shellcheck shell=bash source-path=SCRIPTDIR
# What travels, and transcripts in every state.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

fences_in() { grep -c '^{"type":"ccsync-fence"' "$1"; }
without_fences() { grep -av '^{"type":"ccsync-fence"' "$1"; }

test_only_the_missing_lines_arrive() {
    shared_session
    cp "$FILE_B" before
    turn a "$SHOP_A" "$S1" two three
    on a push
    on b pull
    equal "$(without_fences "$FILE_B" | wc -l) $(fences_in "$FILE_B")" "$(wc -l <"$FILE_A") 1"
    cmp before <(head -n 4 "$FILE_B")
    at_rest b a b
}

test_a_file_that_was_cut_short_is_repaired() {
    shared_session
    turn a "$SHOP_A" "$S1" two three
    on a push
    cp "$FILE_A" whole
    head -n 5 whole >"$FILE_A"
    on a push
    on b pull
    resumes "$FILE_B" one two three
    on a pull
    cmp whole <(without_fences "$FILE_A")
}

test_side_files_arrive_private_and_pointers_open() {
    umask 022
    shared_session
    local name from=${FILE_A%.jsonl} to=${FILE_B%.jsonl}
    for name in agent-a1 agent-b2; do
        FIELDS="{\"sessionId\": \"$S1\", \"isSidechain\": true}" \
            helper turn "$from/subagents/$name.jsonl" "$SHOP_A" "$name in $SHOP_A"
    done
    put "$from/subagents/agent-a1.meta.json" '{"agentType": "Explore"}'
    put "$from/tool-results/big.txt" "listing of $SHOP_A/src"
    put "$from/custom-title.json" '{"customTitle": "Cart"}'
    put "$A/.claude/tasks/$S1/1.json" '{"subject": "test it"}'
    put "$A/.claude/tasks/$S1/.lock" ""
    put "$A/.claude/plans/brave-owl.md" "change $SHOP_A/x"
    put "$A/.claude/plans/unrelated.md" no
    mkdir -p "$A/.claude/file-history/$S1"
    printf '%s\r\n\0\377{{HOME}}' "$SHOP_A" >"$A/.claude/file-history/$S1/abc@v1"
    FIELDS='{"slug": "brave-owl"}' turn a "$SHOP_A" "$S1" "$from/tool-results/big.txt"
    on a push
    on b pull
    resumes "$to/subagents/agent-a1.jsonl" "agent-a1 in $SHOP_B"
    resumes "$to/subagents/agent-b2.jsonl" "agent-b2 in $SHOP_B"
    has "$(helper said "$FILE_B" | tail -n 1)" "listing of $SHOP_B/src"
    has "$to/subagents/agent-a1.meta.json" Explore
    has "$to/custom-title.json" Cart
    has "$B/.claude/plans/brave-owl.md" "change $SHOP_B/x"
    has "$B/.claude/tasks/$S1/1.json" "test it"
    absent "$B/.claude/tasks/$S1/.lock"
    absent "$B/.claude/plans/unrelated.md"
    cmp {"$A","$B"}"/.claude/file-history/$S1/abc@v1"
    equal "$(find "$B/.claude" ! \( -type f -perm 600 \) ! \( -type d -perm 700 \))" ""
    at_rest a b
    put "$B/.claude/tasks/$S1/1.json" '{"subject": "done"}'
    helper turn "$to/subagents/agent-a1.jsonl" "$SHOP_B" continued
    on b push
    on a pull
    has "$A/.claude/tasks/$S1/1.json" '"done"'
    resumes "$from/subagents/agent-a1.jsonl" "agent-a1 in $SHOP_A" continued
}

test_age_and_order_are_kept() {
    local each
    for each in "$S1:5" "$S2:20" "$S3:1"; do
        turn a "$A/shop" "${each%:*}" hello
        helper age "$(transcript a "$A/shop" "${each%:*}")" "${each#*:}"
    done
    machines a b
    mkdir "$B/store"
    on b bind shop "$B/store"
    for each in "$S1" "$S2" "$S3"; do
        equal "$(helper modified "$(transcript b "$B/store" "$each")")" \
            "$(helper modified "$(transcript a "$A/shop" "$each")")"
    done
}

test_a_session_without_a_turn_stays_behind() {
    put "$(transcript a "$A/shop" "$S1")" '{"type":"mode","mode":"normal"}'
    : >"$(transcript a "$A/shop" "$S2")"
    machines a b
    on b sessions --json
    json j "[]"
}

test_two_forks_of_a_long_chain() { # slow
    shared_session
    helper chain "$FILE_A" "$SHOP_A" 20000 0 common
    on a push
    on b pull
    turn a "$SHOP_A" "$S1" left
    turn b "$SHOP_B" "$S1" right
    helper uuids "$FILE_A" "$FILE_B" >written
    on a push
    on b sync
    cmp written <(helper uuids "${FILE_B%/*}"/*.jsonl)
}

test_a_half_written_line_waits() {
    shared_session
    turn a "$SHOP_A" "$S1" two three
    cp "$FILE_A" whole
    { head -n 8 whole && sed -n 9p whole | cut -c 1-70 | tr -d '\n'; } >"$FILE_A"
    on a push
    on b pull
    equal "$(($(wc -c <"$FILE_B")))" "$(($(head -n 9 "$FILE_B" | wc -c)))"
    resumes "$FILE_B" one two
    cp whole "$FILE_A"
    on a push
    printf '{"type":"user","mess' >>"$FILE_B"
    on b pull
    resumes "$FILE_B" one two three
}

test_records_on_both_sides_of_junk_arrive() {
    shared_session
    echo "not json" >>"$FILE_A"
    turn a "$SHOP_A" "$S1" two three
    { head -n 9 "$FILE_A" && head -c 500 /dev/zero && tail -n +10 "$FILE_A"; } >damaged
    cp damaged "$FILE_A"
    on a push
    says "2 damaged lines"
    on b pull
    resumes "$FILE_B" one two three
    at_rest a b
    cmp damaged "$FILE_A"
}

test_odd_characters_stay_as_they_are() {
    shared_session
    local odd=$'a\xe2\x80\xa8b \xc2\x85 \\ud83d {{HOME}} {{P:shop}}'
    printf '{"type":"user","uuid":"%s","message":{"role":"user","content":"%s"}}\n' "$S2" "$odd" >line
    cat line >>"$FILE_A"
    on a push
    on b pull
    cmp line <(without_fences "$FILE_B" | sed -n 5p)
}

test_a_13_mb_line_of_base64_arrives_byte_for_byte() { # slow
    shared_session
    helper image "$FILE_A" "$SHOP_A" 13000000
    on a push
    on b pull
    cmp <(helper messages "$FILE_A") <(helper messages "$FILE_B")
}
