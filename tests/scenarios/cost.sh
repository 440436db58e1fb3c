# shellcheck shell=bash source-path=SCRIPTDIR
# slow
# Cost follows the turn, not the session. It is counted in bytes, never in time.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

test_a_session_larger_than_the_remote_takes_in_one_file() {
    shared_session
    cat >"$VAULT/hooks/pre-receive" <<'HOOK'
#!/bin/sh
git cat-file --batch-all-objects --batch-check | awk '$3 > 6000000 { exit 1 }'
HOOK
    chmod +x "$VAULT/hooks/pre-receive"
    helper chain "$FILE_A" "$SHOP_A" 900 10000 big
    "$PYTHON" -c 'import random, sys; sys.stdout.buffer.write(random.Random(0).randbytes(7000000))' >blob
    mkdir -p "${FILE_A%.jsonl}/tool-results" && cp blob "${FILE_A%.jsonl}/tool-results/scan.pdf"
    on a push
    local before && before=$(helper size "$VAULT")
    turn a "$SHOP_A" "$S1" more
    on a push
    below $(($(helper size "$VAULT") - before)) 8000
    on b pull
    cmp <(helper messages "$FILE_A") <(helper messages "$FILE_B")
    cmp blob "${FILE_B%.jsonl}/tool-results/scan.pdf"
}

bytes_read() { cat "$SANDBOX"/trace.* | awk '/ = [0-9]+$/ && index($0, folder) { sum += $NF } END { print sum + 0 }' folder="$1"; }

test_one_turn_reads_only_that_turn() {
    strace -o /dev/null true || skip "strace does not work here"
    local traced=(strace -ff -y -s 0 -e "trace=read,pread64" -o "$SANDBOX/trace")
    shared_session
    helper chain "$FILE_A" "$SHOP_A" 300 10000 big
    helper chain "$(transcript a "$SHOP_A" "$S2")" "$SHOP_A" 100 10000 idle
    on a push
    on b pull
    turn a "$SHOP_A" "$S1" more
    with "${traced[@]}" -- on a push
    below 0 "$(bytes_read "$A/.claude/")"
    below "$(bytes_read "$A/.claude/")" 100000
    below "$(bytes_read "<pipe:")" 100000
    rm trace.*
    with "${traced[@]}" -- on b pull
    below "$(bytes_read "$B/.claude/")" 100000
    below "$(bytes_read "<pipe:")" 100000
    equal "$(helper said "$FILE_B" | tail -n 1)" more
}

peaks() { # SESSION MEGABYTES
    helper chain "$(transcript a "$SHOP_A" "$1")" "$SHOP_A" $(($2 * 20)) 50000 big
    with "$PYTHON" -S "$HERE/helper.py" peak "push-$2" -- on a push
    with "$PYTHON" -S "$HERE/helper.py" peak "pull-$2" -- on b pull
    below $(($2 * 1000000)) "$(wc -c <"$(transcript b "$SHOP_B" "$1")")"
}

test_memory_does_not_grow_with_the_session() {
    shared_session
    # The remote's memory is the host's business.
    git -C "$VAULT" config core.bigFileThreshold 1m
    git -C "$VAULT" config core.compression 0
    git -C "$VAULT" config core.packedGitWindowSize 1m
    git -C "$VAULT" config core.packedGitLimit 8m
    peaks "$S2" 20
    peaks "$S3" 60
    below $(($(cat push-60) - $(cat push-20))) 16000
    below $(($(cat pull-60) - $(cat pull-20))) 16000
}
