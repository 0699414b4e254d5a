# shellcheck shell=sh disable=SC1091,SC3043
# gpu-env-hooks: sets this environment's CUDA variables. GPU_ENV_HOOKS=off turns it off.
# The steps are files and not functions, which bash would copy three times, and only those in use are parsed.

_gpu_env_activate() {
    [ -z "${ZSH_VERSION-}" ] || emulate -L sh
    local IFS='	' _gpu_env_home="$CONDA_PREFIX/share/gpu-env-hooks/activation" \
        _gpu_folder="$CONDA_PREFIX/var/gpu-env/answers-1" _gpu_slot='' _gpu_word='' _gpu_key='' _gpu_text='' _gpu_more=''
    [ -r "$_gpu_env_home/shell/recall.sh" ] || _gpu_env_home=$CONDA_PREFIX/var/gpu-env/hooks/activation
    [ -r "$_gpu_env_home/shell/recall.sh" ] || {
        printf 'gpu-env-hooks: nothing is set, for its files are missing from %s\n' "$CONDA_PREFIX" >&2
        return
    }
    # Without `command`, a missing file would end the shell.
    [ -z "${_GPU_ENV_RECORD-}${_gpu_env_relay-}" ] || command . "$_gpu_env_home/shell/undo.sh"
    case ${_GPU_ENV_RECORD-}/${GPU_ENV_HOOKS-} in ?*/* | /off | /0 | /false | /no) return ;; esac
    command . "$_gpu_env_home/shell/recall.sh"
    [ "$_gpu_word" = end ] || command . "$_gpu_env_home/shell/miss.sh" || return
    command . "$_gpu_env_home/shell/act.sh"
}

[ -z "${CONDA_PREFIX-}" ] || _gpu_env_activate || :
unset -f _gpu_env_activate
