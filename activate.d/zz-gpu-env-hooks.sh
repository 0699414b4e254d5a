# gpu-env-hooks: shows this environment's CUDA to the programs of this shell. GPU_ENV_HOOKS=off turns it off.
#
# A Python program, the engine, decides what to set. It keeps each decision in a file, after the inputs that it rested
# on. While those inputs are unchanged, this script reuses the decision and starts no process. The file is only ever
# read as data: each line has three fields, separated by tabs. The engine's answers.py describes them.
#
# Start reading at _gpu_env_activate, at the end. The deactivation script supplies $_variables, $_tab and $_newline,
# and the helpers that are not defined here, which return text in $_value and $_separator.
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

# The same for a program on PATH. That is long, and the shell is quick to say that it holds none.
_gpu_env_path_finds() {
    if [ -n "$2" ] || command -v "$1" >/dev/null; then _gpu_env_search_finds "${PATH-}" "$1" "$2"; fi
}

# Reads one kept decision into $_decision. Fails if an input has changed, or if the file is not whole.
_gpu_env_read_decision() {
    local _kind _subject _detail _lines=0 _copy=''
    _decision=''
    while IFS=$_tab read -r _kind _subject _detail; do
        case $_kind in
        missing) [ ! -e "$_subject" ] && [ ! -e "$_detail" ] ;; # two paths to a line
        same-time) [ "$_subject" -nt "$_cache/$_detail-" ] && [ ! "$_subject" -nt "$_cache/$_detail" ] ;;
        same-file) [ "$_subject" -ef "$_detail" ] ;;
        exists) [ -e "$_subject" ] ;;
        unreadable) [ ! -r "$_subject" ] ;;
        first-line) IFS= read -r _value <"$_subject" && [ "$_value" = "$_detail" ] ;;
        variable) if _gpu_env_get "$_subject"; then [ "=$_value" = "$_detail" ]; else [ -z "$_detail" ]; fi ;;
        program) _gpu_env_path_finds "$_subject" "$_detail" ;;
        library) _gpu_env_search_finds "${LD_LIBRARY_PATH-}" "$_subject" "$_detail" ;;
        no-user-site) [ -n "${PYTHONNOUSERSITE-}" ] || [ ! -e "${PYTHONUSERBASE:-${HOME-}/.local}/$_subject" ] ;;
        end) [ "$_subject $_detail" = "$_lines $_copy" ]; return ;; # a count and a copy, which show any damage
        *) _decision=$_decision$_kind$_tab$_subject$_tab$_detail$_newline _copy=$_copy$_kind$_subject$_detail ;;
        esac || return 1
        _lines=$((_lines + 1))
    done
    return 1
}

# Looks in a folder of kept decisions, which are numbered from 0, for one that holds.
_gpu_env_recall() {
    local _cache="$1/answers-2" _number=0
    while [ -f "$_cache/$_number" ]; do
        if _gpu_env_read_decision 2>/dev/null <"$_cache/$_number"; then return 0; fi
        _number=$((_number + 1))
    done
    return 1
}

# Fills $_decision: from the environment's cache, else from this user's own, else by running the engine.
_gpu_env_decide() {
    local _own="${HOME-}/.cache/conda-gpu-env" _name
    case ${XDG_CACHE_HOME-} in /*) _own=$XDG_CACHE_HOME/conda-gpu-env ;; esac
    if _gpu_env_recall "$CONDA_PREFIX/var/gpu-env"; then return; fi
    if [ -O "$_own" ] && _gpu_env_recall "$_own/prefixes$CONDA_PREFIX/@"; then return; fi
    _decision=$(
        # The engine must see what it reads, exported or not.
        for _name in $_variables CUDNN_ROOT CUDNN_HOME CUDNN_PATH GPU_ENV_HOOKS GPU_ENV_SYSTEM_ROOT \
            HOME PATH PYTHONNOUSERSITE PYTHONUSERBASE XDG_CACHE_HOME; do
            if _gpu_env_get "$_name"; then export "${_name?}"; fi
        done
        /bin/sh "$_engine/run.sh" activate "$CONDA_PREFIX"
    )$_newline
}

# Adds text to a variable, and to the record that deactivation reads: HOW NAME TEXT.
_gpu_env_add() {
    local _how="$1" _name="$2" _text="$3" _was_set=yes
    case " $_variables " in *" $_name "*) ;; *) return 0 ;; esac
    _gpu_env_get "$_name" || _was_set=''
    _gpu_env_separator_of "$_name"
    # conda can restore a variable with our text in it after our record is gone. That text is not the user's.
    case $_text in */views/v*)
        if [ "$_value" = "$_text" ]; then _value='' _was_set=''; fi
        if [ -n "$_value" ] && [ -n "$_separator" ]; then _gpu_env_remove_item "$_text"; fi ;;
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

_gpu_env_apply() {
    local _decision _line _subject
    _gpu_env_decide
    while [ -n "$_decision" ]; do
        _line=${_decision%%"$_newline"*} _decision=${_decision#*"$_newline"}
        _subject=${_line#*"$_tab"}
        set -- "${_line%%"$_tab"*}" "${_subject%%"$_tab"*}" "${_subject#*"$_tab"}"
        case $1 in
        path | prepend | append | set) _gpu_env_add "$@" ;;
        say | fail) printf 'gpu-env-hooks: %s\n' "$3" >&2 ;;
        esac
        [ "$1" != say ] || _gpu_env_put _GPU_ENV_SAID "$3" # so that Python's start-up hook doesn't repeat it
    done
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
    case ${GPU_ENV_HOOKS-} in
    off | 0 | false | no) ;;
    *) [ -n "${_GPU_ENV_RECORD-}" ] || _gpu_env_call _gpu_env_apply ;;
    esac
    _gpu_env_forget_functions
}

[ -z "${CONDA_PREFIX-}" ] || _gpu_env_activate || :
unset -f _gpu_env_search_finds _gpu_env_path_finds _gpu_env_read_decision _gpu_env_recall _gpu_env_decide \
    _gpu_env_add _gpu_env_apply _gpu_env_activate
