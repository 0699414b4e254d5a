# gpu-env-hooks: shows this environment's CUDA to the programs of this shell. GPU_ENV_HOOKS=off turns it off.
# A Python program, the engine, decides what to set, and keeps each decision in a file with the inputs that it rested on
# (see its cache/decisions.py). While those are unchanged, this script reads the decision back, as data, and starts no process.
# Start at _gpu_env_activate, below. The deactivation script supplies $_variables, $_tab, $_newline and the helpers
# that are not defined here, which return text in $_value and $_separator.
# shellcheck shell=sh disable=SC1090,SC2034,SC2154,SC2329 # it can't see what the two scripts share
# shellcheck disable=SC3013,SC3043,SC3067 # every sh in use has local, -nt, -ef and -O

# Whether the first file named $2 in the folders of the search path $1 is $3, which is empty for none.
_gpu_env_search_finds() {
    local _folders="$1:" _folder
    while [ -n "$_folders" ]; do
        _folder=${_folders%%:*} _folders=${_folders#*:}
        case $_folder in '' | "$CONDA_PREFIX/bin") continue ;; esac
        if [ -f "$_folder/$2" ]; then [ "$_folder/$2" = "$3" ]; return; fi
    done
    [ -z "$3" ]
}

# Adds text to a variable, and to the record that deactivation reads: HOW NAME TEXT.
_gpu_env_add() {
    local _how="$1" _name="$2" _text="$3" _was_set=yes
    case " $_variables " in *" $_name "*) ;; *) return 0 ;; esac
    _gpu_env_get "$_name" || _was_set=''
    _gpu_env_separator_of "$_name"
    # conda can restore a variable with our text in it after our record is gone. That text is not the user's.
    case ${_value:+$_text} in */views/v*)
        if [ "$_value" = "$_text" ]; then _value='' _was_set=''; fi
        [ -z "$_separator" ] || _gpu_env_remove_item "$_text" ;;
    esac
    [ -n "${_GPU_ENV_RECORD-}" ] || { _gpu_env_put _GPU_ENV_RECORD 1; _gpu_env_put _GPU_ENV_PREFIX "$CONDA_PREFIX"; }
    _gpu_env_put "_GPU_ENV_ADDED_$_name" "$_text"
    [ -z "$_was_set" ] || _gpu_env_put "_GPU_ENV_BEFORE_$_name" "$_value"
    case $_how in
    set) _gpu_env_put "$_name" "$_text" ;;
    append) _gpu_env_put "$_name" "${_value:+$_value$_separator}$_text" ;;
    *) _gpu_env_put "$_name" "$_text${_value:+$_separator$_value}" ;;
    esac
}

# Carries out a decision, given as three words for each action.
_gpu_env_apply() {
    while [ $# -ge 3 ]; do
        case $1 in
        path | prepend | append | set) _gpu_env_add "$1" "$2" "$3" ;;
        say) printf 'gpu-env-hooks: %s\n' "$3" >&2; _gpu_env_put _GPU_ENV_SAID "$3" ;; # Python won't repeat it
        fail) printf 'gpu-env-hooks: %s\n' "$3" >&2 ;;
        esac
        shift 3
    done
}

# Applies the kept decision on standard input. Fails if one of its inputs has changed, or if it is not whole.
_gpu_env_reuse() {
    local IFS="$_tab" _kind _subject _detail _lines=0
    while read -r _kind _subject _detail; do
        case $_kind in
        missing) [ ! -e "$_subject" ] && [ ! -e "$_detail" ] ;;
        same-time) [ "$_subject" -nt "$_cache/$_detail-" ] && [ ! "$_subject" -nt "$_cache/$_detail" ] ;;
        variable) if _gpu_env_get "$_subject"; then [ "=$_value" = "$_detail" ]; else [ -z "$_detail" ]; fi ;;
        exists) [ -e "$_subject" ] && [ -e "$_detail" ] ;;
        library) _gpu_env_search_finds "${LD_LIBRARY_PATH-}" "$_subject" "$_detail" ;;
        program) if [ -n "$_detail" ] || command -v "$_subject" >/dev/null; then # spares the walk along PATH
            _gpu_env_search_finds "${PATH-}" "$_subject" "$_detail"; fi ;;
        same-file) [ "$_subject" -ef "$_detail" ] ;;
        unreadable) [ ! -r "$_subject" ] ;;
        first-line) [ -r "$_subject" ] && IFS= read -r _value <"$_subject" && [ "$_value" = "$_detail" ] ;;
        no-user-site) [ -n "${PYTHONNOUSERSITE-}" ] || [ ! -e "${PYTHONUSERBASE:-${HOME-}/.local}/$_subject" ] ;;
        end) [ "$_subject $_detail" = "$_lines $*" ] && _gpu_env_apply "$@" # a count and a copy show any damage
            return ;;
        *) set -- "$@" "$_kind" "$_subject" "$_detail" ;; # an action
        esac || return 1
        _lines=$((_lines + 1))
    done
    return 1
}

# Tries each decision that is kept in a state folder. They are numbered from 0.
_gpu_env_recall() {
    local _cache="$1/decisions-2" _number=0
    while [ -r "$_cache/$_number" ]; do
        if _gpu_env_reuse <"$_cache/$_number"; then return 0; fi
        _number=$((_number + 1))
    done
    return 1
}

# Has the engine decide. It must see the variables that it reads, exported or not. It prints a line for each action.
_gpu_env_run_engine() {
    local _name _output
    _output=$(
        for _name in $_variables CUDNN_ROOT CUDNN_HOME CUDNN_PATH GPU_ENV_HOOKS GPU_ENV_SYSTEM_ROOT \
            HOME PATH PYTHONNOUSERSITE PYTHONUSERBASE XDG_CACHE_HOME; do
            if _gpu_env_get "$_name"; then export "${_name?}"; fi
        done
        /bin/sh "$_engine/run.sh" activate "$CONDA_PREFIX"
    )$_newline
    while [ -n "$_output" ]; do
        _value=${_output%%"$_newline"*} _output=${_output#*"$_newline"}
        set -- "${_value%%"$_tab"*}" "${_value#*"$_tab"}"
        _gpu_env_apply "$1" "${2%%"$_tab"*}" "${2#*"$_tab"}"
    done
}

# The environment's kept decisions come first, then this user's own, and then the engine.
_gpu_env_decide() {
    case ${GPU_ENV_HOOKS-} in off | 0 | false | no) return ;; esac
    if _gpu_env_recall "$CONDA_PREFIX/var/gpu-env"; then return; fi
    local _own="${HOME-}/.cache/conda-gpu-env"
    case ${XDG_CACHE_HOME-} in /*) _own=$XDG_CACHE_HOME/conda-gpu-env ;; esac
    { [ -O "$_own" ] && _gpu_env_recall "$_own/prefixes$CONDA_PREFIX/@"; } || _gpu_env_run_engine
}

_gpu_env_activate() {
    [ -z "${ZSH_VERSION-}" ] || emulate -L sh
    # The package's files, or else the copies that `conda gpu-env fix` makes.
    local _engine="$CONDA_PREFIX/share/gpu-env-hooks/activation" _undo=zz-gpu-env-hooks.sh _gpu_env_activating=yes
    [ -r "$_engine/run.sh" ] || _engine=$CONDA_PREFIX/var/gpu-env/hooks/activation _undo=zz-gpu-env-undo.sh
    _undo=$CONDA_PREFIX/etc/conda/deactivate.d/$_undo
    if [ ! -r "$_engine/run.sh" ] || [ ! -r "$_undo" ]; then
        printf 'gpu-env-hooks: nothing is set, because its files are missing from %s\n' "$CONDA_PREFIX" >&2
        return
    fi
    # This undoes the record that a stacked environment or a parent shell left. Only one of a newer format stays.
    command . "$_undo" || return
    [ -n "${_GPU_ENV_RECORD-}" ] || _gpu_env_call _gpu_env_decide
    _gpu_env_forget_helpers
}

[ -z "${CONDA_PREFIX-}" ] || _gpu_env_activate || :
unset -f _gpu_env_search_finds _gpu_env_add _gpu_env_apply _gpu_env_reuse _gpu_env_recall _gpu_env_run_engine \
    _gpu_env_decide _gpu_env_activate
