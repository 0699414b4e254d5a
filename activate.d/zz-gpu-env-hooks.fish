# gpu-env-hooks: runs the .sh script of the same name in sh, and makes the same changes to fish's variables.
# sh prints "unset NAME", or a line "text LINE" for each line of a value and then "export NAME".
function _gpu_env_relay --argument-names script
    test -r "$script"; or return 0
    set -l given _gpu_env_relay=1
    set -l value
    set -l name
    set -l line
    # sh must see these variables even if they are not exported.
    for name in LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME CUDA_PATH CUDA_ROOT GPU_ENV_HOOKS \
        CUDACXX CUDAToolkit_ROOT CPLUS_INCLUDE_PATH LIBRARY_PATH TRITON_LIBCUDA_PATH
        if set -q $name
            set -a given $name="$$name"
        end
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
                set value # The next value starts with no lines.
            case unset
                set -eg $words[2]
        end
    end
    return 0
end

# `string collect` keeps a path with a newline in one piece.
_gpu_env_relay (string replace -r "fish\$" sh -- (status filename) | string collect)
functions -e _gpu_env_relay
