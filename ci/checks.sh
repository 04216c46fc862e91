# What the scripts of checks on an installed Tutti share. Such a script sources this, defines a
# function BED_NAME for each check, and ends with `dispatch "$@"`.
#
#   SCRIPT --list BED
#   SCRIPT NAME MPIEXEC
#
# A check runs in an empty folder outside the checkout, with Tutti's bin/ first in PATH.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
tests=$root/mpi-ffi/tests
peers=${MPI_PEERS:-$HOME/.cache/mpi-peers}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tutti
applications=$cache/applications
mpi4py=$cache/mpi4py-4.1.2

fail() {
    echo "$*" >&2
    exit 1
}

# need WHAT...: skips the check unless each of these commands or absolute paths is there.
need() {
    for what; do
        [[ $what == /* && -e $what ]] || command -v "$what" >/dev/null ||
            { echo "$what not found; see docs/testing.md" >&2 && exit 125; }
    done
}

# quietly COMMAND...: it must succeed. Its output goes to the file `log`, and is shown if it fails.
quietly() {
    "$@" >log 2>&1 || fail "$(tail -n 40 log)"$'\n'"failed: $*"
}

# runs_on LIBRARY COMMAND...: it succeeds and, by the loader's own account, loads that MPI library,
# and none from another folder, in any of its processes.
runs_on() {
    rm -f "$scratch"/loader.*
    LD_DEBUG=files LD_DEBUG_OUTPUT=$scratch/loader quietly "${@:2}"
    local library loaded
    library=$(realpath "$1")
    loaded=$(sed -nE 's|.*calling init: (.*/libmpi[^/]*)$|\1|p' "$scratch"/loader.* |
        xargs -r -d '\n' realpath | sort -u)
    grep -qxF "$library" <<<"$loaded" && ! grep -qvF "${library%/*}/libmpi" <<<"$loaded" ||
        fail "not $1 alone, but [$loaded], in: ${*:2}"
}

# Checks the `log` of a program that reports on itself.
said_ok() { grep -q ^ok log || fail "$(tail -n 40 log)"$'\n''no line starts with "ok"'; }

on_tutti() { runs_on "$prefix/lib/libmpi.so.12" "$@"; }

dispatch() {
    if [[ $1 == --list ]]; then
        compgen -A function "$2_" | sed 's/^[a-z0-9]*_//' || true
        exit
    fi
    prefix=$(dirname "$(dirname "$(realpath "$2")")")
    PATH=$prefix/bin:$PATH
    scratch=$(mktemp -d)
    trap 'kill $(jobs -rp) 2>/dev/null || true; rm -rf "$scratch"' EXIT
    cd "$scratch"
    "$(compgen -A function | grep -xE "(here|plain|slurm)_$1")"
    echo passed
}
