# shellcheck shell=sh disable=SC2154
# Runs the engine's verb $1 on the first Python that can, and leaves its lines in _gpu_env_actions.

_gpu_env_newline='
'
_gpu_env_actions=$(
    set +e
    # The engine must see what the shell sees, exported or not.
    for _gpu_env_name in LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME CUDA_PATH CUDA_ROOT CUDNN_ROOT CUDNN_HOME CUDNN_PATH \
        GPU_ENV_HOOKS GPU_ENV_SYSTEM_ROOT HOME PATH PYTHONNOUSERSITE PYTHONUSERBASE XDG_CACHE_HOME; do
        eval "[ -z \"\${$_gpu_env_name+set}\" ] || export $_gpu_env_name"
    done
    _gpu_env_verb=$1
    _gpu_env_try() {
        [ -x "$1" ] && [ -f "$1" ] || return 0
        { _gpu_env_text=$("$1" -I -S "$_gpu_env_home/run.py" "$_gpu_env_verb" "$CONDA_PREFIX"); } 2>/dev/null </dev/null
        case "$_gpu_env_newline$_gpu_env_text" in (*"${_gpu_env_newline}end") printf '%s' "$_gpu_env_text" && exit ;; esac
    }
    _gpu_env_try "$CONDA_PREFIX/bin/python"
    _gpu_env_try "${CONDA_PYTHON_EXE-}"
    [ -z "${CONDA_EXE-}" ] || _gpu_env_try "${CONDA_EXE%/*}/python"
    [ -z "${MAMBA_ROOT_PREFIX-}" ] || _gpu_env_try "$MAMBA_ROOT_PREFIX/bin/python"
    _gpu_env_try "${CONDA_PREFIX%/envs/*}/bin/python3" # base, where nothing has named it
    _gpu_env_try "${GPU_ENV_SYSTEM_ROOT-}/usr/bin/python3"
    _gpu_env_line=${PATH-}:
    while [ -n "$_gpu_env_line" ]; do
        case $_gpu_env_line in (/*) _gpu_env_try "${_gpu_env_line%%:*}/python3" ;; esac
        _gpu_env_line=${_gpu_env_line#*:}
    done
    for _gpu_env_name in 14 13 12 11 10 9; do _gpu_env_try "${GPU_ENV_SYSTEM_ROOT-}/usr/bin/python3.$_gpu_env_name"; done
    printf 'say\t-\t%s' "nothing is set, for no Python 3.9 or later could be run: not the environment's, conda's or the system's"
)$_gpu_env_newline
