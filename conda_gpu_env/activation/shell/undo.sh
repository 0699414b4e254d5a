# shellcheck shell=sh disable=SC2154,SC2329
# gpu-env-hooks: takes back what activation added, and nothing else. With no record, it does nothing.
#
# The record, format 1, is exported so that child shells have it:
#   _GPU_ENV_RECORD=1, _GPU_ENV_PREFIX, and for each variable _GPU_ENV_ADDED_<NAME>, the text that was added,
#   and _GPU_ENV_BEFORE_<NAME>, its value before, which is unset if the variable was.
# With _gpu_env_relay set, each change is also printed, for a shell of another family to repeat:
# "unset NAME", or "text LINE" for each line of a value and then "export NAME".

_gpu_env_newline='
'

# Without `command`, a read-only variable would end the shell.
_gpu_env_export() {
    command export "$1=$2"
    [ -n "${_gpu_env_relay-}" ] || return 0
    while [ "${2#*"$_gpu_env_newline"}" != "$2" ]; do
        printf 'text %s\n' "${2%%"$_gpu_env_newline"*}"
        set -- "$1" "${2#*"$_gpu_env_newline"}"
    done
    printf 'text %s\nexport %s\n' "$2" "$1"
}

_gpu_env_unset() {
    command unset -v "$@"
    [ -z "${_gpu_env_relay-}" ] || printf 'unset %s\n' "$@"
}

# NAME SEPARATOR, then what was added, and the value before and now, each with a leading = if it was set.
_gpu_env_take_back() {
    [ -n "$3" ] || return 0
    _gpu_env_unset "_GPU_ENV_ADDED_$1" "_GPU_ENV_BEFORE_$1"
    if [ "$5" = "=$3" ] && [ -z "$2" ] || { [ "$2" = ' ' ] && [ -n "${4#=}" ] && [ "$5" = "$4 $3" ]; }; then
        _gpu_env_rest=${4#=}
    else
        [ -n "$2" ] || return 0
        _gpu_env_rest=$2${5#=}$2 _gpu_env_pieces=$3
        [ "$2" = : ] || set -- "$1" " $_gpu_env_newline	" "$3" "$4" "$5" # a tab too
        while [ -n "$_gpu_env_pieces" ]; do
            _gpu_env_piece=$_gpu_env_pieces
            [ "$2" != : ] || _gpu_env_piece=${_gpu_env_pieces%%:*}
            _gpu_env_pieces=${_gpu_env_pieces#"$_gpu_env_piece"}
            _gpu_env_pieces=${_gpu_env_pieces#:}
            case $_gpu_env_rest in *["$2"]"$_gpu_env_piece"["$2"]*)
                _gpu_env_head=${_gpu_env_rest%%["$2"]"$_gpu_env_piece"["$2"]*}
                _gpu_env_rest=$_gpu_env_head${_gpu_env_rest#"$_gpu_env_head"?"$_gpu_env_piece"} ;;
            esac
        done
        _gpu_env_rest=${_gpu_env_rest#?}
        _gpu_env_rest=${_gpu_env_rest%?}
        [ "$_gpu_env_rest" != "${5#=}" ] || return 0
    fi
    if [ -n "$_gpu_env_rest$4" ]; then _gpu_env_export "$1" "$_gpu_env_rest"; else _gpu_env_unset "$1"; fi
}

_gpu_env_undo() {
    [ -z "${ZSH_VERSION-}" ] || emulate -L sh
    if [ "$_GPU_ENV_RECORD" != 1 ]; then
        printf 'gpu-env-hooks: nothing is changed, for newer hooks set up this shell. Start a new one.\n' >&2
        return
    fi
    for _gpu_env_name in LD_LIBRARY_PATH: 'XLA_FLAGS ' CUDA_HOME CUDA_PATH CUDA_ROOT; do
        set -- "${_gpu_env_name%[: ]}" "${_gpu_env_name##*[HSET]}"
        # Only the names above are evaluated, never a value.
        eval "_gpu_env_take_back \"\$@\" \"\${_GPU_ENV_ADDED_$1-}\" \
            \"\${_GPU_ENV_BEFORE_$1+=\$_GPU_ENV_BEFORE_$1}\" \"\${$1+=\$$1}\"" || :
    done
    _gpu_env_unset _GPU_ENV_RECORD _GPU_ENV_PREFIX
    unset _gpu_env_name _gpu_env_rest _gpu_env_pieces _gpu_env_piece _gpu_env_head
}

[ -z "${_GPU_ENV_RECORD-}" ] || _gpu_env_undo || :
unset -f _gpu_env_take_back _gpu_env_undo
if [ -z "${_gpu_env_relay-}" ]; then # otherwise this shell is about to end, and report.sh may need these
    unset -f _gpu_env_export _gpu_env_unset
    unset _gpu_env_newline
fi
