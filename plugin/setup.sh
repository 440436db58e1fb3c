#!/bin/sh
# Runs `ccsync init` with the words on standard input. On Windows, python3 is often missing or the Store's stub.
for python in python3 python py; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 9))' </dev/null >/dev/null 2>&1; then
        exec "$python" "$(dirname "$0")/../bin/ccsync" slash setup
    fi
done
echo "ccsync needs Python 3.9 or newer, and found none. Install it, then try again."
