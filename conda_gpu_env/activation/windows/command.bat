@rem This is the gpu-env-hooks command, which says what activating its environment sets.
@"%~dp0..\python.exe" -I -S "%~dp0..\share\gpu-env-hooks\activation\windows\shells.py" describe cmd
