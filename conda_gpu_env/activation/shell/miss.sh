# shellcheck shell=sh disable=SC1091,SC2154
# Part of activate.sh: no answer in the environment holds, so try the user's own, and then run the engine.
# The actions are left in "$@".

case ${XDG_CACHE_HOME-} in /*) set -- "$XDG_CACHE_HOME" ;; *) set -- "${HOME-}/.cache" ;; esac
_gpu_folder=$1/conda-gpu-env/prefixes$CONDA_PREFIX/@/answers-1
# shellcheck disable=SC3067 # every sh in use has -O
[ ! -O "$1/conda-gpu-env" ] || command . "$_gpu_env_home/shell/recall.sh"
[ "$_gpu_word" != end ] || return 0

set -- activate
command . "$_gpu_env_home/shell/engine.sh" || return 0
set --
while [ -n "$_gpu_env_actions" ]; do
    _gpu_env_line=${_gpu_env_actions%%"$_gpu_env_newline"*}
    _gpu_env_actions=${_gpu_env_actions#*"$_gpu_env_newline"}
    _gpu_env_rest=${_gpu_env_line#*"	"} # the fields are separated by tabs
    set -- "$@" "${_gpu_env_line%%"	"*}" "${_gpu_env_rest%%"	"*}" "${_gpu_env_rest#*"	"}"
done
unset _gpu_env_actions _gpu_env_line _gpu_env_rest _gpu_env_newline
