# gpu-env-hooks: on Windows, this asks shells.py for the new value of each variable, as JSON.
# On Linux, it runs the .sh script of the same name in sh, and makes the same changes to PowerShell's variables.
# sh prints "unset NAME", or a line "text LINE" for each line of a value and then "export NAME".
# The block keeps this script's own variables out of the user's session.
& {
    if ($env:OS -eq 'Windows_NT') {
        # This script is the same in activate.d and deactivate.d.
        $verb = [IO.Path]::GetFileNameWithoutExtension($PSScriptRoot)
        $prefix = if ($verb -eq 'activate') { $env:CONDA_PREFIX } else { $env:_GPU_ENV_PREFIX }
        $python = "$prefix/python.exe"
        $engine = "$prefix/share/gpu-env-hooks/activation/windows/shells.py"
        if (-not [IO.File]::Exists($engine)) {
            $engine = "$prefix/var/gpu-env/hooks/activation/windows/shells.py"
        }
        if (-not $prefix -or -not [IO.File]::Exists($engine) -or -not [IO.File]::Exists($python)) { return }

        # Running Python with & would change $LASTEXITCODE. No path on Windows can hold a quote.
        $start = [Diagnostics.ProcessStartInfo]::new($python, "-I -S `"$engine`" $verb powershell")
        $start.UseShellExecute = $false
        $start.RedirectStandardOutput = $true
        $process = [Diagnostics.Process]::Start($start)
        $answer = $process.StandardOutput.ReadToEnd()
        $process.WaitForExit()
        $process.Dispose()
        if (-not $answer) { return }

        foreach ($change in (ConvertFrom-Json $answer).PSObject.Properties) {
            if ($change.Value) {
                [Environment]::SetEnvironmentVariable($change.Name, $change.Value)
            } else {
                [Environment]::SetEnvironmentVariable($change.Name, [NullString]::Value)
            }
        }
        return
    }

    $script = [IO.Path]::ChangeExtension($PSCommandPath, '.sh')
    # Windows PowerShell has no $IsLinux, and reading it there is an error in strict mode.
    $onLinux = (Test-Path Variable:IsLinux) -and $IsLinux
    if (-not $onLinux -or -not (Test-Path -LiteralPath $script)) { return }

    # Running sh with & would change $LASTEXITCODE, and split lines at carriage returns.
    $start = [Diagnostics.ProcessStartInfo]::new('/bin/sh')
    $start.ArgumentList.Add($script)
    $start.Environment['_gpu_env_relay'] = '1'
    $start.RedirectStandardOutput = $true
    $process = [Diagnostics.Process]::Start($start)
    $lines = $process.StandardOutput.ReadToEnd().Split("`n")
    $process.WaitForExit()
    $process.Dispose()

    $valueLines = @()
    foreach ($line in $lines) {
        $word, $text = $line.Split(' ', 2)
        switch ($word) {
            'text' { $valueLines += $text }
            'export' {
                [Environment]::SetEnvironmentVariable($text, $valueLines -join "`n")
                $valueLines = @()
            }
            'unset' { [Environment]::SetEnvironmentVariable($text, [NullString]::Value) }
        }
    }
}
