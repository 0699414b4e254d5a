# gpu-env-hooks: runs the .sh script of this folder in sh, and makes the same changes to tcsh's variables.
# sh prints "unset NAME", or a line "text LINE" for each line of a value and then "export NAME".

# A sourced tcsh script can't tell its own path, so sh tries the package's name and then the one that `fix` uses.
# tcsh would parse a variable's value inside backquotes, so that code reaches sh through the environment.
setenv _gpu_env_code '_gpu_env_relay=1; for name in hooks undo; do script=$CONDA_PREFIX/etc/conda/deactivate.d/zz-gpu-env-$name.sh; if [ -r "$script" ]; then . "$script"; break; fi; done'
set _gpu_env_lines = ( "`printenv _gpu_env_code | /bin/sh`" )
unsetenv _gpu_env_code

# _gpu_env_break goes before each line of a value. It is empty for the first line, and a newline after that.
# The modifier :q keeps a value from being expanded, and :x splits it into words as well.
set _gpu_env_value = '' _gpu_env_break = ''
foreach _gpu_env_line ( $_gpu_env_lines:q )
    set _gpu_env_words = ( $_gpu_env_line:x )
    if ( $_gpu_env_words[1]:q == text ) then
        set _gpu_env_text = "$_gpu_env_line:s/text //:q"
        set _gpu_env_value = "$_gpu_env_value:q$_gpu_env_break:q$_gpu_env_text:q"
        set _gpu_env_break = '\
'
    else if ( $_gpu_env_words[1]:q == export ) then
        setenv $_gpu_env_words[2] "$_gpu_env_value:q"
        set _gpu_env_value = '' _gpu_env_break = ''
    else if ( $_gpu_env_words[1]:q == unset ) then
        unsetenv $_gpu_env_words[2]
    endif
end
unset _gpu_env_*
