# gpu-env-hooks: sh runs the script of the same name, and PowerShell repeats its changes, which it reads as data.
& {
    $script = [IO.Path]::ChangeExtension($PSCommandPath, '.sh')
    if (-not (Test-Path Variable:IsLinux) -or -not $IsLinux -or -not (Test-Path -LiteralPath $script)) { return }
    # Running it with & would change $LASTEXITCODE, and split lines at carriage returns.
    $start = [Diagnostics.ProcessStartInfo]::new('/bin/sh')
    $start.ArgumentList.Add($script)
    $start.Environment['_gpu_env_relay'] = '1'
    $start.RedirectStandardOutput = $true
    $process = [Diagnostics.Process]::Start($start)
    $lines = $process.StandardOutput.ReadToEnd().Split("`n")
    $process.WaitForExit()
    $process.Dispose()
    $value = @()
    foreach ($line in $lines) {
        $word, $text = $line.Split(' ', 2)
        switch ($word) {
            'text' { $value += $text }
            'export' { [Environment]::SetEnvironmentVariable($text, $value -join "`n"); $value = @() }
            'unset' { [Environment]::SetEnvironmentVariable($text, [NullString]::Value) }
        }
    }
}
