#!/bin/sh
# Runs the engine on the first Python that can, and prints its lines: run.sh VERB PREFIX (see run.py).
# The environment's own Python may be too old, or absent.
verb=$1 prefix=$2 system=${GPU_ENV_SYSTEM_ROOT-}
newline='
'

# Ends this script if that Python runs the engine to its last line.
try() {
    [ -f "$1" ] && [ -x "$1" ] || return 0
    # -B: bytecode would be a file that one user writes and another runs, and that a full disk can cut short.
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
try "${prefix%/envs/*}/bin/python3" # base, where nothing has named it
try "$system/usr/bin/python3"
folders=${PATH-}:
while [ -n "$folders" ]; do
    case $folders in /*) try "${folders%%:*}/python3" ;; esac
    folders=${folders#*:}
done
for python in "$system"/usr/bin/python3.9 "$system"/usr/bin/python3.[1-9][0-9]; do try "$python"; done
printf 'fail\t-\t%s\nend\n' \
    "nothing is set, because no Python 3.9 or later could be run: not the environment's, conda's or the system's"
