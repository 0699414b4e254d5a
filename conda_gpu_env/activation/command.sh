#!/bin/sh
# This is the gpu-env-hooks command, which says what activating its environment sets.
set -eu

if [ $# -gt 0 ]; then
    echo "usage: gpu-env-hooks"
    echo "Says what activating this environment sets, and why. GPU_ENV_HOOKS=off turns the hooks off."
    case $1 in -h | --help) exit 0 ;; *) exit 2 ;; esac
fi
prefix=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
/bin/sh "$prefix/share/gpu-env-hooks/activation/run.sh" describe "$prefix" | while IFS= read -r line; do
    case $line in
    'print '*) printf '%s\n' "${line#print }" ;;
    fail*) # The line is "fail", "-" and the text, with tabs between them.
        printf 'gpu-env-hooks: %s\n' "${line#fail?-?}" >&2
        exit 1 ;;
    esac
done
