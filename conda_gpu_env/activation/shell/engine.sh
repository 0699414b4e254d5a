# shellcheck shell=sh disable=SC2154
# Runs the engine's verb $1 on the first Python that can, and leaves its lines in _gpu_env_actions.

_gpu_env_actions=$(
    set +e
    # The engine must see what the shell sees, exported or not.
    for name in LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME CUDA_PATH CUDA_ROOT GPU_ENV_HOOKS HOME PATH XDG_CACHE_HOME; do
        eval "[ -z \"\${$name+set}\" ] || export $name"
    done
    verb=$1
    try() {
        [ -x "$1" ] && [ -f "$1" ] || return 0
        lines=$("$1" -I -S "$_gpu_env_home/run.py" "$verb" "$CONDA_PREFIX" 2>/dev/null </dev/null)
        case "$_gpu_env_newline$lines" in (*"${_gpu_env_newline}end") printf '%s' "$lines" && exit ;; esac
    }
    try "$CONDA_PREFIX/bin/python"
    try "${CONDA_PYTHON_EXE-}"
    [ -z "${CONDA_EXE-}" ] || try "${CONDA_EXE%/*}/python"
    [ -z "${MAMBA_ROOT_PREFIX-}" ] || try "$MAMBA_ROOT_PREFIX/bin/python"
    try "${GPU_ENV_SYSTEM_ROOT-}/usr/bin/python3"
    folders=${PATH-}:
    while [ -n "$folders" ]; do
        case $folders in (/*) try "${folders%%:*}/python3" ;; esac
        folders=${folders#*:}
    done
    for minor in 14 13 12 11 10 9; do try "${GPU_ENV_SYSTEM_ROOT-}/usr/bin/python3.$minor"; done
    printf '%s' "say nothing is set, for no Python 3.9 or later could be run: not the environment's, conda's or the system's"
)$_gpu_env_newline
