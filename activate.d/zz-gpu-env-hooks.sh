# gpu-env-hooks: shows this environment's CUDA to the programs of this shell. GPU_ENV_HOOKS=off turns it off.
#
# A Python program, the engine, decides what to set. It caches each decision in a file, with the inputs that it read.
# While those are unchanged, this script reads the decision as data, and starts no process.
# The deactivation script defines $_variables, $_tab, $_newline and the helpers that are not defined here.
# shellcheck shell=sh disable=SC1090,SC2034,SC2154,SC2329 # It can't see what the two scripts share.
# shellcheck disable=SC3013,SC3043,SC3067 # Every sh in use has local, -nt, -ef and -O.

# Finds the hooks' files, which the package or `conda gpu-env fix` installed, and sets the variables.
_gpu_env_activate() {
    [ -z "${ZSH_VERSION-}" ] || emulate -L sh
    local _engine="$CONDA_PREFIX/share/gpu-env-hooks/activation" _undo=zz-gpu-env-hooks.sh _gpu_env_activating=yes
    if [ ! -r "$_engine/run.sh" ]; then # `fix` uses other names, so that the package can be installed later.
        _engine=$CONDA_PREFIX/var/gpu-env/hooks/activation _undo=zz-gpu-env-undo.sh
    fi
    _undo=$CONDA_PREFIX/etc/conda/deactivate.d/$_undo
    if [ ! -r "$_engine/run.sh" ] || [ ! -r "$_undo" ]; then
        printf 'gpu-env-hooks: nothing is set, because its files are missing from %s\n' "$CONDA_PREFIX" >&2
        return
    fi
    # This defines the helpers, and undoes any earlier activation. A record that it leaves is from newer hooks.
    command . "$_undo" || return
    [ -n "${_GPU_ENV_RECORD-}" ] || _gpu_env_call _gpu_env_decide
    _gpu_env_forget_helpers
}

# Uses a decision from the environment's cache, or else from this user's own cache, or else from the engine.
_gpu_env_decide() {
    case ${GPU_ENV_HOOKS-} in off | 0 | false | no) return ;; esac
    if _gpu_env_try_cache "$CONDA_PREFIX/var/gpu-env"; then return; fi
    local _own="${HOME-}/.cache/conda-gpu-env"
    case ${XDG_CACHE_HOME-} in /*) _own=$XDG_CACHE_HOME/conda-gpu-env ;; esac
    # Another user's cache is not trusted. The @ keeps this prefix's files apart from those of a prefix beneath it.
    if [ -O "$_own" ] && _gpu_env_try_cache "$_own/prefixes$CONDA_PREFIX/@"; then return; fi
    _gpu_env_run_engine
}

# Tries each decision that is cached under the folder $1. The files are numbered from 0.
_gpu_env_try_cache() {
    local _cache="$1/decisions-2" _number=0
    while [ -r "$_cache/$_number" ]; do
        if _gpu_env_try_decision <"$_cache/$_number"; then return 0; fi
        _number=$((_number + 1))
    done
    return 1
}

# Applies the decision on standard input, or fails if one of its inputs has changed or the file is damaged.
# The engine's cache/lines.py explains each kind of line.
_gpu_env_try_decision() {
    local IFS="$_tab" _kind _subject _detail _lines=0
    while read -r _kind _subject _detail; do
        case $_kind in
        missing) [ ! -e "$_subject" ] && [ ! -e "$_detail" ] ;;
        same-time) [ "$_subject" -nt "$_cache/$_detail-" ] && [ ! "$_subject" -nt "$_cache/$_detail" ] ;;
        variable) if _gpu_env_get "$_subject"; then [ "=$_value" = "$_detail" ]; else [ -z "$_detail" ]; fi ;;
        exists) [ -e "$_subject" ] && [ -e "$_detail" ] ;;
        library) _gpu_env_search_finds "${LD_LIBRARY_PATH-}" "$_subject" "$_detail" ;;
        program) # `command -v` is a quicker way to see that there is still none.
            if [ -n "$_detail" ] || command -v "$_subject" >/dev/null; then
                _gpu_env_search_finds "${PATH-}" "$_subject" "$_detail"
            fi ;;
        same-file) [ "$_subject" -ef "$_detail" ] ;;
        unreadable) [ ! -r "$_subject" ] ;;
        first-line) [ -r "$_subject" ] && IFS= read -r _value <"$_subject" && [ "$_value" = "$_detail" ] ;;
        no-user-site) [ -n "${PYTHONNOUSERSITE-}" ] || [ ! -e "${PYTHONUSERBASE:-${HOME-}/.local}/$_subject" ] ;;
        end) # A whole file has the number of lines here, and a copy of the actions.
            [ "$_subject $_detail" = "$_lines $*" ] && _gpu_env_apply "$@"
            return ;;
        *) set -- "$@" "$_kind" "$_subject" "$_detail" ;; # The actions are collected in "$@".
        esac || return 1
        _lines=$((_lines + 1))
    done
    return 1
}

# Tests whether the first file named $2 in the search path $1 is $3. An empty $3 means that there is none.
_gpu_env_search_finds() {
    local _folders="$1:" _folder
    while [ -n "$_folders" ]; do
        _folder=${_folders%%:*} _folders=${_folders#*:}
        case $_folder in '' | "$CONDA_PREFIX/bin") continue ;; esac
        if [ -f "$_folder/$2" ]; then [ "$_folder/$2" = "$3" ]; return; fi
    done
    [ -z "$3" ]
}

# Runs the engine, with the variables that it reads exported, and applies each line that it prints.
_gpu_env_run_engine() {
    local _name _output _line _rest
    _output=$(
        for _name in $_variables CUDNN_ROOT CUDNN_HOME CUDNN_PATH GPU_ENV_HOOKS GPU_ENV_SYSTEM_ROOT \
            HOME PATH PYTHONNOUSERSITE PYTHONUSERBASE XDG_CACHE_HOME; do
            if _gpu_env_get "$_name"; then export "${_name?}"; fi
        done
        /bin/sh "$_engine/run.sh" activate "$CONDA_PREFIX"
    )$_newline
    while [ -n "$_output" ]; do
        _line=${_output%%"$_newline"*} _output=${_output#*"$_newline"}
        _rest=${_line#*"$_tab"}
        _gpu_env_apply "${_line%%"$_tab"*}" "${_rest%%"$_tab"*}" "${_rest#*"$_tab"}"
    done
}

# Carries out actions, each of which is three arguments: a kind, a variable and a text.
_gpu_env_apply() {
    while [ $# -ge 3 ]; do
        case $1 in
        path | prepend | append | set) _gpu_env_add "$1" "$2" "$3" ;;
        say) printf 'gpu-env-hooks: %s\n' "$3" >&2
            _gpu_env_put _GPU_ENV_SAID "$3" ;; # Python then won't repeat it.
        fail) printf 'gpu-env-hooks: %s\n' "$3" >&2 ;;
        esac
        shift 3
    done
}

# Adds text to one of $_variables, and to the record that deactivation reads.
_gpu_env_add() {
    local _how="$1" _name="$2" _text="$3" _was_set=yes
    case " $_variables " in *" $_name "*) ;; *) return 0 ;; esac
    _gpu_env_get "$_name" || _was_set=''
    _gpu_env_separator_of "$_name"
    # If the variable has a value and our text names a view, conda may have restored that text from earlier.
    case ${_value:+$_text} in */views/v*)
        if [ "$_value" = "$_text" ]; then _value='' _was_set=''; fi
        [ -z "$_separator" ] || _gpu_env_remove_item "$_text" ;;
    esac
    if [ -z "${_GPU_ENV_RECORD-}" ]; then
        _gpu_env_put _GPU_ENV_RECORD 1
        _gpu_env_put _GPU_ENV_PREFIX "$CONDA_PREFIX"
    fi
    _gpu_env_put "_GPU_ENV_ADDED_$_name" "$_text"
    [ -z "$_was_set" ] || _gpu_env_put "_GPU_ENV_BEFORE_$_name" "$_value"
    case $_how in
    set) _gpu_env_put "$_name" "$_text" ;;
    append) _gpu_env_put "$_name" "${_value:+$_value$_separator}$_text" ;;
    *) _gpu_env_put "$_name" "$_text${_value:+$_separator$_value}" ;;
    esac
}

# The `|| :` keeps a caller's `set -e` from applying inside.
[ -z "${CONDA_PREFIX-}" ] || _gpu_env_activate || :
unset -f _gpu_env_activate _gpu_env_decide _gpu_env_try_cache _gpu_env_try_decision _gpu_env_search_finds \
    _gpu_env_run_engine _gpu_env_apply _gpu_env_add
