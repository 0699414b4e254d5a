# shellcheck shell=sh disable=SC1091,SC2154
# gpu-env-hooks: sets this environment's CUDA variables. GPU_ENV_HOOKS=off turns it off.
# The engine decides; this script reads its answers, as data, and runs it only when none still holds.

# Whether the answer on standard input holds. Its actions are left in _gpu_env_actions. See answers.py.
_gpu_env_holds() {
    _gpu_env_actions='' _gpu_env_text=''
    while IFS= read -r _gpu_env_line; do
        case $_gpu_env_line in
        'unset '*) _gpu_env_get "${_gpu_env_line#* }" && [ -z "$_gpu_env_value" ] ;;
        'lacks '*) [ ! -e "${_gpu_env_line#* }" ] ;;
        'time '*)
            _gpu_env_line=${_gpu_env_line#* }
            set -- "$1" "$1/${_gpu_env_line%% *}" "${_gpu_env_line#* }"
            # shellcheck disable=SC3013 # every sh in use has -nt, but they differ over a missing file
            [ -e "$2" ] && [ -e "$3" ] && [ ! "$2" -nt "$3" ] && [ ! "$3" -nt "$2" ] ;;
        'has '*) [ -e "${_gpu_env_line#* }" ] ;;
        'var '*)
            _gpu_env_line=${_gpu_env_line#* }
            _gpu_env_get "${_gpu_env_line%% *}" && [ "$_gpu_env_value" = "=$_gpu_env_text${_gpu_env_line#* }" ] &&
                _gpu_env_text='' ;;
        'more '*) _gpu_env_text=$_gpu_env_text${_gpu_env_line#* }$_gpu_env_newline ;;
        'prefix '*) [ "$_gpu_env_line" = "prefix $CONDA_PREFIX" ] ;;
        'which '*)
            _gpu_env_line=${_gpu_env_line#* }
            _gpu_env_which "${_gpu_env_line%% *}" && [ "$_gpu_env_value" = "${_gpu_env_line#* }" ] ;;
        end) return 0 ;;
        *) _gpu_env_actions=$_gpu_env_actions$_gpu_env_line$_gpu_env_newline ;;
        esac || return 1
    done
    return 1
}

# Leaves the variable's value after a = in _gpu_env_value, or nothing if it is unset. Only a plain name is evaluated.
_gpu_env_get() {
    case $1 in '' | [0-9]* | *[!A-Za-z0-9_]*) return 1 ;; esac
    eval "_gpu_env_value=\${$1+\"=\$$1\"}"
}

_gpu_env_which() {
    set -- "$1" "${PATH-}:"
    while [ -n "$2" ]; do
        _gpu_env_value=${2%%:*}/$1
        case $_gpu_env_value in "$CONDA_PREFIX"/* | "/$1") ;; *) [ ! -f "$_gpu_env_value" ] || return 0 ;; esac
        set -- "$1" "${2#*:}"
    done
    _gpu_env_value=''
}

_gpu_env_recall() {
    for _gpu_env_slot in 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
        [ -r "$1/$_gpu_env_slot" ] || return 1
        if { _gpu_env_holds "$1" <"$1/$_gpu_env_slot"; } 2>/dev/null; then return 0; fi
    done
    return 1
}

# The user's cache, unless it is someone else's.
_gpu_env_recall_own() {
    case ${XDG_CACHE_HOME-} in /*) set -- "$XDG_CACHE_HOME" ;; *) set -- "${HOME-}/.cache" ;; esac
    # shellcheck disable=SC3067 # every sh in use has -O
    [ -O "$1/conda-gpu-env" ] && _gpu_env_recall "$1/conda-gpu-env/prefixes$CONDA_PREFIX/@/answers-1"
}

# ACTION NAME TEXT
_gpu_env_do() {
    case $2 in LD_LIBRARY_PATH | XLA_FLAGS | CUDA_HOME | CUDA_PATH | CUDA_ROOT) _gpu_env_get "$2" ;; *) return 0 ;; esac
    if [ -z "${_GPU_ENV_RECORD-}" ]; then
        _gpu_env_export _GPU_ENV_RECORD 1
        _gpu_env_export _GPU_ENV_PREFIX "$CONDA_PREFIX"
    fi
    _gpu_env_export "_GPU_ENV_ADDED_$2" "$3"
    [ -z "$_gpu_env_value" ] || _gpu_env_export "_GPU_ENV_BEFORE_$2" "${_gpu_env_value#=}"
    case ${_gpu_env_value#=}/$1 in
    /path | /append | /prepend | */set) _gpu_env_export "$2" "$3" ;;
    */path) _gpu_env_export "$2" "$3:${_gpu_env_value#=}" ;;
    */prepend) _gpu_env_export "$2" "$3 ${_gpu_env_value#=}" ;;
    */append) _gpu_env_export "$2" "${_gpu_env_value#=} $3" ;;
    esac
}

_gpu_env_activate() {
    [ -z "${ZSH_VERSION-}" ] || emulate -L sh
    . "$_gpu_env_home/shell/undo.sh"
    [ -z "${_GPU_ENV_RECORD-}" ] || return 0
    case ${GPU_ENV_HOOKS-} in off | 0 | false | no) return 0 ;; esac
    _gpu_env_recall "$CONDA_PREFIX/var/gpu-env/answers-1" ||
        _gpu_env_recall_own ||
        { set -- activate && . "$_gpu_env_home/shell/engine.sh"; }
    while [ -n "$_gpu_env_actions" ]; do
        _gpu_env_line=${_gpu_env_actions%%"$_gpu_env_newline"*}
        _gpu_env_actions=${_gpu_env_actions#"$_gpu_env_line$_gpu_env_newline"}
        case $_gpu_env_line in
        'do '*)
            _gpu_env_line=${_gpu_env_line#* }
            _gpu_env_text=${_gpu_env_line#* }
            _gpu_env_do "${_gpu_env_line%% *}" "${_gpu_env_text%% *}" "${_gpu_env_text#* }" ;;
        'say '*) printf 'gpu-env-hooks: %s\n' "${_gpu_env_line#* }" >&2 ;;
        'load '*) [ -z "${_gpu_env_relay-}" ] || printf '%s\n' "$_gpu_env_line" ;;
        esac
    done
}

_gpu_env_home=${CONDA_PREFIX-}/share/gpu-env-hooks/activation
[ -r "$_gpu_env_home/shell/undo.sh" ] || _gpu_env_home=${CONDA_PREFIX-}/var/gpu-env/hooks/activation
if [ -r "$_gpu_env_home/shell/undo.sh" ] && [ -r "$_gpu_env_home/shell/engine.sh" ]; then
    _gpu_env_activate || :
else
    printf 'gpu-env-hooks: nothing is set, for its files are missing from %s\n' "${CONDA_PREFIX-}" >&2 || :
fi
unset -f _gpu_env_holds _gpu_env_get _gpu_env_which _gpu_env_recall _gpu_env_recall_own _gpu_env_do \
    _gpu_env_activate _gpu_env_export _gpu_env_unset 2>/dev/null || :
unset _gpu_env_home _gpu_env_actions _gpu_env_text _gpu_env_line _gpu_env_value _gpu_env_slot _gpu_env_newline
