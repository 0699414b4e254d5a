#!/bin/sh
# The gpu-env-hooks command: says what activating its environment sets.
# shellcheck disable=SC1091,SC2034,SC2154
set -eu

if [ $# -gt 0 ]; then
    echo "usage: gpu-env-hooks"
    echo "Says what activating this environment sets, and why. GPU_ENV_HOOKS=off turns the hooks off."
    case $1 in -h | --help) exit 0 ;; *) exit 2 ;; esac
fi
CONDA_PREFIX=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
_gpu_env_home=$CONDA_PREFIX/share/gpu-env-hooks/activation
set -- describe
. "$_gpu_env_home/shell/engine.sh"
printf '%s' "$_gpu_env_actions" | while IFS= read -r line; do
    case $line in
    'print '*) printf '%s\n' "${line#* }" ;;
    say*) printf 'gpu-env-hooks: %s\n' "${line#say?-?}" >&2 && exit 1 ;;
    esac
done
