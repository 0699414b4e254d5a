# gpu-env-hooks: sh runs the script of the same name, and fish repeats its changes, which it reads as data.
function _gpu_env_relay
    set -l value
    for line in (/usr/bin/env _gpu_env_relay=1 /bin/sh "$CONDA_PREFIX/@SCRIPT@" </dev/null)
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
test -r "$CONDA_PREFIX/@SCRIPT@"; and _gpu_env_relay
functions -e _gpu_env_relay
