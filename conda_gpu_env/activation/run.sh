#!/bin/sh
# Runs the engine on the first Python that can, and prints its lines. Usage: run.sh VERB PREFIX (see run.py).
# The environment's own Python may be too old, or absent.
verb=$1
prefix=$2
system=${GPU_ENV_SYSTEM_ROOT-}
newline='
'

# Runs the engine on the Python $1. If the engine reaches its last line, this prints its output and ends the script.
try() {
    if [ ! -f "$1" ] || [ ! -x "$1" ]; then return 0; fi
    # -B is there because one user would write the bytecode that another runs, and a full disk can cut it short.
    # The braces also silence what this shell says if that Python crashes.
    { output=$("$1" -I -S -B "${0%/*}/run.py" "$verb" "$prefix"); } 2>/dev/null </dev/null
    case $newline$output in *"${newline}end")
        printf '%s\n' "$output"
        exit 0 ;;
    esac
}

try "$prefix/bin/python"
try "${CONDA_PYTHON_EXE-}"
[ -z "${CONDA_EXE-}" ] || try "${CONDA_EXE%/*}/python"
[ -z "${MAMBA_ROOT_PREFIX-}" ] || try "$MAMBA_ROOT_PREFIX/bin/python"
try "${prefix%/envs/*}/bin/python3" # This is conda's base, if no variable has named it.
try "$system/usr/bin/python3"
# Relative folders on PATH are skipped.
folders=${PATH-}:
while [ -n "$folders" ]; do
    case $folders in /*) try "${folders%%:*}/python3" ;; esac
    folders=${folders#*:}
done
# The system's python3 may be too old, with a newer one beside it.
for python in "$system"/usr/bin/python3.9 "$system"/usr/bin/python3.[1-9][0-9]; do try "$python"; done
printf 'fail\t-\t%s\nend\n' \
    "nothing is set, because no Python 3.9 or later could be run: not the environment's, conda's or the system's"
