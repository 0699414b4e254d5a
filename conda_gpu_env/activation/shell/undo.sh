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

_gpu_env_export() {
    export "$1=$2"
    [ -n "${_gpu_env_relay-}" ] || return 0
    while [ "${2#*"$_gpu_env_newline"}" != "$2" ]; do
        printf 'text %s\n' "${2%%"$_gpu_env_newline"*}"
        set -- "$1" "${2#*"$_gpu_env_newline"}"
    done
    printf 'text %s\nexport %s\n' "$2" "$1"
}

_gpu_env_unset() {
    unset "$@"
    [ -z "${_gpu_env_relay-}" ] || printf 'unset %s\n' "$@"
}

# NAME SEPARATOR, then what was added, and the value before and now, each with a leading = if it was set.
_gpu_env_take_back() {
    [ -n "$3" ] || return 0
    _gpu_env_unset "_GPU_ENV_ADDED_$1" "_GPU_ENV_BEFORE_$1"
    if [ -z "$2" ]; then
        [ "$5" = "=$3" ] || return 0
        _gpu_env_rest=${4#=}
    else
        _gpu_env_rest=$2${5#=}$2
        _gpu_env_pieces=$3
        while [ -n "$_gpu_env_pieces" ]; do
            _gpu_env_piece=$_gpu_env_pieces
            [ "$2" != : ] || _gpu_env_piece=${_gpu_env_pieces%%:*}
            _gpu_env_pieces=${_gpu_env_pieces#"$_gpu_env_piece"}
            _gpu_env_pieces=${_gpu_env_pieces#:}
            case $_gpu_env_rest in *"$2$_gpu_env_piece$2"*)
                _gpu_env_head=${_gpu_env_rest%%"$2$_gpu_env_piece$2"*}
                _gpu_env_rest=$_gpu_env_head${_gpu_env_rest#"$_gpu_env_head$2$_gpu_env_piece"} ;;
            esac
        done
        _gpu_env_rest=${_gpu_env_rest#"$2"}
        _gpu_env_rest=${_gpu_env_rest%"$2"}
        [ "$_gpu_env_rest" != "${5#=}" ] || return 0
    fi
    if [ -n "$_gpu_env_rest$4" ]; then _gpu_env_export "$1" "$_gpu_env_rest"; else _gpu_env_unset "$1"; fi
}

if [ -n "${_GPU_ENV_RECORD-}" ]; then
    for _gpu_env_name in LD_LIBRARY_PATH: 'XLA_FLAGS ' CUDA_HOME CUDA_PATH CUDA_ROOT; do
        _gpu_env_separator=${_gpu_env_name##*[HSET]}
        _gpu_env_name=${_gpu_env_name%"$_gpu_env_separator"}
        # Only the names above are evaluated, never a value.
        eval "_gpu_env_take_back $_gpu_env_name \"\$_gpu_env_separator\" \"\${_GPU_ENV_ADDED_$_gpu_env_name-}\" \
            \"\${_GPU_ENV_BEFORE_$_gpu_env_name+=\$_GPU_ENV_BEFORE_$_gpu_env_name}\" \"\${$_gpu_env_name+=\$$_gpu_env_name}\"" || :
    done
    _gpu_env_unset _GPU_ENV_RECORD _GPU_ENV_PREFIX
    unset _gpu_env_name _gpu_env_separator _gpu_env_rest _gpu_env_pieces _gpu_env_piece _gpu_env_head
fi
unset -f _gpu_env_take_back
if [ -z "${_gpu_env_home-}" ]; then # otherwise activation is under way, and needs these
    unset -f _gpu_env_export _gpu_env_unset
    unset _gpu_env_newline
fi
