@rem gpu-env-hooks: sets PATH, XLA_FLAGS and CUDA_PATH for this environment's CUDA.
@rem shells.py writes the `set` statements into a script in the TEMP folder, and exits with that script's number.
@rem The loops only find it and python.exe in the environment, whose path cmd.exe would otherwise read as code.
@setlocal
@set "_GPU_ENV_PROBE=!OS!"
@setlocal DisableDelayedExpansion
@set "_GPU_ENV_SCRIPT=share\gpu-env-hooks\activation\windows\shells.py"
@for %%S in (%_GPU_ENV_SCRIPT%) do @if "%%~$CONDA_PREFIX:S"=="" set "_GPU_ENV_SCRIPT=var\gpu-env\hooks\activation\windows\shells.py"
@for %%S in (python.exe %_GPU_ENV_SCRIPT%) do @if "%%~$CONDA_PREFIX:S"=="" exit /b 0
@for %%P in (python.exe) do @for %%S in (%_GPU_ENV_SCRIPT%) do @"%%~$CONDA_PREFIX:P" -I -S "%%~$CONDA_PREFIX:S" activate cmd
@if not errorlevel 1000000 exit /b 0
@endlocal
@endlocal
@set "_GPU_ENV_SCRIPT=gpu-env-%ERRORLEVEL%.bat"
@call "%TEMP%\%_GPU_ENV_SCRIPT%"
@del "%TEMP%\%_GPU_ENV_SCRIPT%"
@set "_GPU_ENV_SCRIPT="
@exit /b 0
