# gpu-env-hooks: sh runs the .sh script in this folder, and tcsh repeats its changes, which it reads as data.
# tcsh would parse a variable's value inside backquotes, so sh gets its one line by way of the environment.
setenv _gpu_env_code '_gpu_env_relay=1; for name in hooks fix; do script=$CONDA_PREFIX/etc/conda/activate.d/zz-gpu-env-$name.sh; if [ -r "$script" ]; then . "$script"; break; fi; done'
set _gpu_env_lines = ( "`printenv _gpu_env_code | /bin/sh`" )
unsetenv _gpu_env_code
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
