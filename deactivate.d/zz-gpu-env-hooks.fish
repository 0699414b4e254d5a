# gpu-env-hooks: sh runs the script of the same name, and fish repeats its changes, which it reads as data.
function _gpu_env_relay --argument-names script
    test -r "$script"; or return 0
    set -l given _gpu_env_relay=1
    set -l value
    set -l name
    set -l line
    for name in LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME CUDA_PATH CUDA_ROOT GPU_ENV_HOOKS # exported or not
        set -q $name; and set -a given $name="$$name"
    end
    for line in (/usr/bin/env $given /bin/sh "$script" </dev/null)
        set -l words (string split -m 1 ' ' -- "$line")
        switch "$words[1]"
            case text
                if set -q value[1]
                    set value "$value"\n"$words[2]"
                else
                    set value "$words[2]"
                end
            case export
                set -gx $words[2] "$value"
                set value
            case unset
                set -eg $words[2]
        end
    end
    return 0
end
_gpu_env_relay (string replace -r "fish\$" sh -- (status filename) | string collect)
functions -e _gpu_env_relay
