# shellcheck shell=sh disable=SC2154
# Part of activate.sh: whether the first program named $_gpu_key on PATH, outside the environment, is $_gpu_text.

_gpu_more=${PATH-}:
while [ -n "$_gpu_more" ]; do
    case $_gpu_more in "$CONDA_PREFIX"/* | :*) ;; *) [ ! -f "${_gpu_more%%:*}/$_gpu_key" ] || break ;; esac
    _gpu_more=${_gpu_more#*:}
done
[ "${_gpu_more:+${_gpu_more%%:*}/$_gpu_key}" = "$_gpu_text" ] && _gpu_more=''
