# gpu-env-hooks: takes out of this shell's variables what activation added, and nothing else.
#
# Activation exports a record of its changes, so that child shells have it too. This is format 1:
#   _GPU_ENV_RECORD=1 and _GPU_ENV_PREFIX, the environment that was activated;
#   _GPU_ENV_ADDED_<NAME>, the text that was added to a variable;
#   _GPU_ENV_BEFORE_<NAME>, that variable's earlier value, unset if it had none.
# The activation script sources this one, both to undo an earlier record and for its helpers.
# shellcheck shell=sh disable=SC2329,SC3043 # some functions are called by name; every sh in use has local

# Calls a function with the constants of both scripts in scope, and with sh's rules whatever the user's options.
_gpu_env_call() {
    [ -z "${ZSH_VERSION-}" ] || emulate -L sh
    local _variables='LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME CUDA_PATH CUDA_ROOT'
    local IFS=' ' _value='' _separator='' _tab='	' _newline='
'
    "$1"
}

# Puts a variable's value in $_value, and fails if it is unset. Only a plain name is ever evaluated.
_gpu_env_get() {
    case $1 in '' | [0-9]* | *[!A-Za-z0-9_]*) return 1 ;; esac
    eval "_value=\${$1-}; [ -n \"\${$1+set}\" ]"
}

# Exports NAME with VALUE, or with no VALUE unsets it. Without `command`, a read-only variable would end the shell.
_gpu_env_put() {
    case $# in 1) command unset -v "$1" ;; *) command export "$1=$2" ;; esac
    [ -z "${_gpu_env_relay-}" ] || _gpu_env_report "$@"
}

# fish, tcsh and PowerShell run these scripts in sh with _gpu_env_relay set, and repeat each change that is printed.
_gpu_env_report() {
    [ $# = 2 ] || { printf 'unset %s\n' "$1" && return; }
    local _lines="$2$_newline"
    while [ -n "$_lines" ]; do
        printf 'text %s\n' "${_lines%%"$_newline"*}"
        _lines=${_lines#*"$_newline"}
    done
    printf 'export %s\n' "$1"
}

# Puts in $_separator what divides a variable's items. It is empty for a variable that names one folder.
_gpu_env_separator_of() {
    case $1 in LD_LIBRARY_PATH) _separator=: ;; XLA_FLAGS) _separator=' ' ;; *) _separator='' ;; esac
}

# Takes the first occurrence of an item out of the list in $_value.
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

# A first activation needs only the helpers.
if [ -n "${_gpu_env_activating-}" ] && [ -z "${_GPU_ENV_RECORD-}${_GPU_ENV_SAID-}" ]; then return 0; fi

# Restores one variable. Whatever the user has done to it since activation stays.
_gpu_env_take_back() {
    local _name="$1" _added _before _was_set=yes _now
    _gpu_env_get "_GPU_ENV_ADDED_$_name" || return 0
    _added=$_value
    _gpu_env_get "_GPU_ENV_BEFORE_$_name" || _was_set=''
    _before=$_value
    _gpu_env_put "_GPU_ENV_ADDED_$_name"
    _gpu_env_put "_GPU_ENV_BEFORE_$_name"
    _gpu_env_get "$_name" || return 0
    _now=$_value
    _gpu_env_separator_of "$_name"
    case $_separator in
    '') [ "$_now" != "$_added" ] || _value=$_before ;;
    ' ') if [ "$_now" = "$_before $_added" ]; then _value=$_before; else _gpu_env_remove_item "$_added"; fi ;;
    :) while [ -n "$_added" ]; do # there may be several folders
        _gpu_env_remove_item "${_added%%:*}"
        _added=${_added#"${_added%%:*}"}
        _added=${_added#:}
    done ;;
    esac
    [ "$_value" != "$_now" ] || return 0
    if [ -n "$_value$_was_set" ]; then _gpu_env_put "$_name" "$_value"; else _gpu_env_put "$_name"; fi
}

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
[ -n "${_gpu_env_activating-}" ] || _gpu_env_forget_helpers
