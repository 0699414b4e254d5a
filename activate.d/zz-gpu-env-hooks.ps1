# gpu-env-hooks: runs the .sh script of the same name in sh, and makes the same changes to PowerShell's variables.
# sh prints "unset NAME", or a line "text LINE" for each line of a value and then "export NAME".
# The block keeps this script's own variables out of the user's session.
& {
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
