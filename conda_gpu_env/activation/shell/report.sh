# shellcheck shell=sh disable=SC2154
# Part of activate.sh: prints what was set, in the words of undo.sh, for another shell or a Python to repeat.

_gpu_env_newline='
'
set -- _GPU_ENV_RECORD _GPU_ENV_PREFIX
for _gpu_env_name in LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME CUDA_PATH CUDA_ROOT; do
    eval "[ -n \"\${_GPU_ENV_ADDED_$_gpu_env_name-}\" ]" || continue
    set -- "$@" "_GPU_ENV_ADDED_$_gpu_env_name" "_GPU_ENV_BEFORE_$_gpu_env_name" "$_gpu_env_name"
done
for _gpu_env_name; do
    eval "[ -z \"\${$_gpu_env_name+set}\" ] || _gpu_env_export $_gpu_env_name \"\$$_gpu_env_name\""
done
