# gpu-env-hooks: takes out of this shell's variables what activation added, and nothing else.
# The first half defines helpers, which the activation script uses too. The second half deactivates.
# shellcheck shell=sh disable=SC2329,SC3043 # Some functions are called by name. Every sh in use has local.

# Calls a function with the shared variables in scope, and with sh's rules whatever the user's options.
_gpu_env_call() {
    [ -z "${ZSH_VERSION-}" ] || emulate -L sh
    local _variables='LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME CUDA_PATH CUDA_ROOT'
    _variables="$_variables CUDACXX CUDAToolkit_ROOT CPLUS_INCLUDE_PATH LIBRARY_PATH TRITON_LIBCUDA_PATH"
    local IFS=' ' _value='' _separator='' _tab='	' _newline='
'
    "$1"
}

# Puts a variable's value in $_value, and fails if it is unset. Only a plain name is ever evaluated.
_gpu_env_get() {
    case $1 in '' | [0-9]* | *[!A-Za-z0-9_]*) return 1 ;; esac
    eval "_value=\${$1-}; [ -n \"\${$1+set}\" ]"
}

# Exports $1 with the value $2, or with no $2 unsets it. Without `command`, a read-only variable would end the shell.
_gpu_env_put() {
    case $# in 1) command unset -v "$1" ;; *) command export "$1=$2" ;; esac
    [ -z "${_gpu_env_relay-}" ] || _gpu_env_report "$@"
}

# Prints such a change for fish, tcsh or PowerShell, which run these scripts in sh with _gpu_env_relay set.
_gpu_env_report() {
    if [ $# != 2 ]; then printf 'unset %s\n' "$1"; return; fi
    local _lines="$2$_newline"
    while [ -n "$_lines" ]; do
        printf 'text %s\n' "${_lines%%"$_newline"*}"
        _lines=${_lines#*"$_newline"}
    done
    printf 'export %s\n' "$1"
}

# Puts in $_separator what divides a variable's items. It is empty for a variable that names one path.
_gpu_env_separator_of() {
    case $1 in
    LD_LIBRARY_PATH | CPLUS_INCLUDE_PATH | LIBRARY_PATH) _separator=: ;;
    XLA_FLAGS) _separator=' ' ;;
    *) _separator='' ;;
    esac
}

# Takes the first occurrence of an item out of the list in $_value. It pads the list with separators meanwhile.
_gpu_env_remove_item() {
    local _item="$1" _list="$_separator$_value$_separator" _edge="$_separator" _head
    [ "$_separator" != ' ' ] || _edge=" $_tab$_newline"
    case $_list in *["$_edge"]"$_item"["$_edge"]*) ;; *) return 0 ;; esac
    _head=${_list%%["$_edge"]"$_item"["$_edge"]*}
    _list=$_head${_list#"$_head"?"$_item"}
    _list=${_list#?}
    _value=${_list%?}
}

_gpu_env_forget_helpers() {
    unset -f _gpu_env_call _gpu_env_get _gpu_env_put _gpu_env_report _gpu_env_separator_of _gpu_env_remove_item \
        _gpu_env_forget_helpers
}

# An activation with nothing to undo needs only the helpers.
if [ -n "${_gpu_env_activating-}" ] && [ -z "${_GPU_ENV_RECORD-}${_GPU_ENV_SAID-}" ]; then return 0; fi

# Activation exports a record of its changes, so that child shells have it too. Format 1 has these variables:
#   _GPU_ENV_RECORD         the number of the format
#   _GPU_ENV_PREFIX         the environment that was activated
#   _GPU_ENV_ADDED_<NAME>   the text that was added to the variable NAME
#   _GPU_ENV_BEFORE_<NAME>  that variable's earlier value; unset if it had none
# Apart from the record, _GPU_ENV_SAID holds the line that activation printed.

# Restores one variable, and removes its part of the record. Whatever the user has done to it since activation stays.
_gpu_env_take_back() {
    local _name="$1" _added _before _was_set=yes _now _folders
    _gpu_env_get "_GPU_ENV_ADDED_$_name" || return 0
    _added=$_value
    _gpu_env_get "_GPU_ENV_BEFORE_$_name" || _was_set=''
    _before=$_value
    _gpu_env_put "_GPU_ENV_ADDED_$_name"
    _gpu_env_put "_GPU_ENV_BEFORE_$_name"
    _gpu_env_get "$_name" || return 0
    _now=$_value

    # This leaves the value to restore in $_value.
    _gpu_env_separator_of "$_name"
    case $_separator in
    '')
        if [ "$_now" = "$_added" ]; then _value=$_before; fi
        ;;
    ' ')
        if [ "$_now" = "$_before $_added" ]; then _value=$_before; else _gpu_env_remove_item "$_added"; fi
        ;;
    :)
        # Activation may have added several folders, and the user may have moved them apart.
        _folders=${_added:+$_added:}
        while [ -n "$_folders" ]; do
            _gpu_env_remove_item "${_folders%%:*}"
            _folders=${_folders#*:}
        done
        ;;
    esac

    if [ "$_value" = "$_now" ]; then return 0; fi
    if [ -n "$_value" ] || [ -n "$_was_set" ]; then _gpu_env_put "$_name" "$_value"; else _gpu_env_put "$_name"; fi
}

# Undoes the record, if there is one and its format is known.
_gpu_env_deactivate() {
    local _name
    [ -z "${_GPU_ENV_SAID-}" ] || _gpu_env_put _GPU_ENV_SAID
    [ -n "${_GPU_ENV_RECORD-}" ] || return 0
    if [ "$_GPU_ENV_RECORD" != 1 ]; then
        printf 'gpu-env-hooks: nothing is changed, because newer hooks set up this shell. Start a new one.\n' >&2
        return 0
    fi
    for _name in $_variables; do _gpu_env_take_back "$_name"; done
    _gpu_env_put _GPU_ENV_RECORD
    _gpu_env_put _GPU_ENV_PREFIX
}

# The `|| :` keeps a caller's `set -e` from applying inside.
_gpu_env_call _gpu_env_deactivate || :
unset -f _gpu_env_take_back _gpu_env_deactivate
# The activation script still needs the helpers, and removes them itself.
[ -n "${_gpu_env_activating-}" ] || _gpu_env_forget_helpers
