# shellcheck shell=sh disable=SC1091,SC2154,SC2166,SC3013,SC3043
# gpu-env-hooks: sets this environment's CUDA variables. GPU_ENV_HOOKS=off turns it off.
# The engine decides; this follows its kept answers, which it reads as data (see answers.py).
# Each word here costs every activation time, so what is seldom needed is in other files.
# `command` keeps a missing file or a read-only variable from ending the shell.

# FOLDER: acts on the first answer there whose facts hold.
_gpu_env_recall() {
    local IFS='	' _gpu_slot=0 _gpu_word='' _gpu_key='' _gpu_text='' _gpu_more=''
    while [ -r "$1/$_gpu_slot" ]; do
        while read -r _gpu_word _gpu_key _gpu_text; do
            case $_gpu_word in
            time) [ "$_gpu_text" -nt "$1/$_gpu_key-" -a ! "$_gpu_text" -nt "$1/$_gpu_key" ] ;;
            lacks) [ ! -e "$_gpu_key" -a ! -e "$_gpu_text" ] ;;
            has) [ -e "$_gpu_key" -a -e "$_gpu_text" ] ;;
            usual) [ "$_gpu_key$_gpu_more$_gpu_text" = "$CONDA_PREFIX|${HOME+=$HOME}|${PYTHONNOUSERSITE+=$PYTHONNOUSERSITE}|\
${PYTHONUSERBASE+=$PYTHONUSERBASE}|${GPU_ENV_SYSTEM_ROOT+=$GPU_ENV_SYSTEM_ROOT}|\
${_GPU_ENV_LOADER_PATH+=$_GPU_ENV_LOADER_PATH}|${XLA_FLAGS+=$XLA_FLAGS}|${CUDA_HOME+=$CUDA_HOME}|\
${CUDA_PATH+=$CUDA_PATH}|" ] && _gpu_more='' ;;
            var) case $_gpu_key in *[!A-Z_]* | '') break ;; esac # only a plain name is evaluated
                eval "[ \"\$_gpu_more\$_gpu_text\" = \"|\${$_gpu_key+=\$$_gpu_key}|\" ]" && _gpu_more='' ;;
            which) { [ -z "$_gpu_text" ] && ! command -v "$_gpu_key" >/dev/null; } ||
                command . "$_gpu_env_home/shell/which.sh" ;;
            more) _gpu_more="$_gpu_more$_gpu_text
" ;;
            end) break ;;
            *) set -- "$@" "$_gpu_word" "$_gpu_key" "$_gpu_text" ;;
            esac || break
        done 2>/dev/null <"$1/$_gpu_slot"
        [ "$_gpu_word" != end ] || { shift; _gpu_env_act "$@"; return 0; }
        set -- "$1"
        _gpu_slot=$((_gpu_slot + 1)) _gpu_more=''
    done
    return 1
}

# Three words for each action.
_gpu_env_act() {
    local _gpu_before='' _gpu_value=''
    while [ $# -gt 2 ]; do
        case $2 in
        LD_LIBRARY_PATH | XLA_FLAGS | CUDA_HOME | CUDA_PATH | CUDA_ROOT)
            eval "_gpu_before=\${$2+_GPU_ENV_BEFORE_$2=\$$2} _gpu_value=\${$2-}"
            case $_gpu_value in *"$3"*) command . "$_gpu_env_home/shell/stranded.sh" ;; esac
            case ${_gpu_value:+$1} in
            path) _gpu_value=$3:$_gpu_value ;;
            append) _gpu_value="$_gpu_value $3" ;;
            prepend) _gpu_value="$3 $_gpu_value" ;;
            *) _gpu_value=$3 ;;
            esac
            command export _GPU_ENV_RECORD=1 "_GPU_ENV_PREFIX=$CONDA_PREFIX" "_GPU_ENV_ADDED_$2=$3" \
                ${_gpu_before:+"$_gpu_before"} "$2=$_gpu_value" ;;
        -) printf 'gpu-env-hooks: %s\n' "$3" >&2 ;;
        *) [ "$1" != load ] || printf 'load %s %s\n' "$2" "$3" ;;
        esac
        shift 3
    done
}

_gpu_env_activate() {
    [ -z "${ZSH_VERSION-}" ] || emulate -L sh
    [ -z "${_GPU_ENV_RECORD-}${_gpu_env_relay-}" ] || command . "$_gpu_env_home/shell/undo.sh"
    case ${_GPU_ENV_RECORD-}/${GPU_ENV_HOOKS-} in ?*/* | /off | /0 | /false | /no) return ;; esac
    _gpu_env_recall "$CONDA_PREFIX/var/gpu-env/answers-1" || command . "$_gpu_env_home/shell/miss.sh"
    [ -z "${_gpu_env_relay-}" ] || command . "$_gpu_env_home/shell/report.sh"
}

_gpu_env_home=${CONDA_PREFIX-}/share/gpu-env-hooks/activation
[ -r "$_gpu_env_home/run.py" ] || _gpu_env_home=${CONDA_PREFIX-}/var/gpu-env/hooks/activation
if [ -r "$_gpu_env_home/run.py" ]; then
    _gpu_env_activate || :
else
    printf 'gpu-env-hooks: nothing is set, for its files are missing from %s\n' "${CONDA_PREFIX-}" >&2 || :
fi
unset -f _gpu_env_recall _gpu_env_act _gpu_env_activate
unset _gpu_env_home
