# shellcheck shell=sh disable=SC1091,SC2154
# Part of activate.sh: carries out the actions in "$@", and records them as undo.sh describes.

while [ $# -gt 2 ]; do
    case $2 in
    LD_LIBRARY_PATH | XLA_FLAGS | CUDA_HOME | CUDA_PATH | CUDA_ROOT)
        eval "_gpu_more=\${$2+_GPU_ENV_BEFORE_$2=\$$2} _gpu_text=\${$2-}"
        case $_gpu_text in *"$3"*) command . "$_gpu_env_home/shell/stranded.sh" || : ;; esac
        case ${_gpu_text:+$1} in
        path) _gpu_text=$3:$_gpu_text ;;
        append) _gpu_text="$_gpu_text $3" ;;
        prepend) _gpu_text="$3 $_gpu_text" ;;
        *) _gpu_text=$3 ;;
        esac
        # A read-only variable must not end the shell.
        command export _GPU_ENV_RECORD=1 "_GPU_ENV_PREFIX=$CONDA_PREFIX" "_GPU_ENV_ADDED_$2=$3" \
            ${_gpu_more:+"$_gpu_more"} "$2=$_gpu_text" || : ;;
    -) printf 'gpu-env-hooks: %s\n' "$3" >&2 || : ;;
    *) [ "$1" != load ] || printf 'load %s %s\n' "$2" "$3" ;;
    esac
    shift 3
done
[ -z "${_gpu_env_relay-}" ] || command . "$_gpu_env_home/shell/report.sh"
