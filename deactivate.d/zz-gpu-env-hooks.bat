@rem gpu-env-hooks: takes back what activation added, and leaves the user's own changes.
@rem shells.py writes the `set` statements into a script in the TEMP folder, and exits with that script's number.
@rem The loops only find it and python.exe in the environment, whose path cmd.exe would otherwise read as code.
@if not defined _GPU_ENV_PREFIX exit /b 0
@setlocal
@set "_GPU_ENV_PROBE=!OS!"
@setlocal DisableDelayedExpansion
@set "_GPU_ENV_SCRIPT=share\gpu-env-hooks\activation\windows\shells.py"
@for %%S in (%_GPU_ENV_SCRIPT%) do @if "%%~$_GPU_ENV_PREFIX:S"=="" set "_GPU_ENV_SCRIPT=var\gpu-env\hooks\activation\windows\shells.py"
@for %%S in (python.exe %_GPU_ENV_SCRIPT%) do @if "%%~$_GPU_ENV_PREFIX:S"=="" exit /b 0
@for %%P in (python.exe) do @for %%S in (%_GPU_ENV_SCRIPT%) do @"%%~$_GPU_ENV_PREFIX:P" -I -S "%%~$_GPU_ENV_PREFIX:S" deactivate cmd
@if not errorlevel 1000000 exit /b 0
@endlocal
@endlocal
@set "_GPU_ENV_SCRIPT=gpu-env-%ERRORLEVEL%.bat"
@call "%TEMP%\%_GPU_ENV_SCRIPT%"
@del "%TEMP%\%_GPU_ENV_SCRIPT%"
@set "_GPU_ENV_SCRIPT="
@exit /b 0
