# shellcheck shell=sh disable=SC1091,SC2154,SC2166,SC3010,SC3013
# Part of activate.sh: finds the first answer in $_gpu_folder whose facts hold (see answers.py), reading it as data.
# Its actions are left in "$@", three words for each, and $_gpu_word is then "end". A status would not do to say so:
# dash heeds set -e again in a sourced file.

_gpu_slot=0
while [ -r "$_gpu_folder/$_gpu_slot" ]; do
    set --
    _gpu_word='' _gpu_more=''
    while read -r _gpu_word _gpu_key _gpu_text; do
        case $_gpu_word in
        time) _gpu_key=$_gpu_folder/$_gpu_key
            [[ $_gpu_text -nt $_gpu_key- && ! $_gpu_text -nt $_gpu_key ]] || # quicker, but not in dash
                [ "$_gpu_text" -nt "$_gpu_key-" -a ! "$_gpu_text" -nt "$_gpu_key" ] ;;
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
        end) return 0 ;;
        *) set -- "$@" "$_gpu_word" "$_gpu_key" "$_gpu_text" ;;
        esac || break
    done 2>/dev/null <"$_gpu_folder/$_gpu_slot" || :
    _gpu_slot=$((_gpu_slot + 1))
done
