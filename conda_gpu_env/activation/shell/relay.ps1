# gpu-env-hooks: sh runs the script of the same name, and PowerShell repeats its changes, which it reads as data.
& {
    $script = "$Env:CONDA_PREFIX/@SCRIPT@"
    if (-not (Test-Path Variable:IsLinux) -or -not $IsLinux -or -not (Test-Path -LiteralPath $script)) { return }
    $value = @()
    foreach ($line in @(& /usr/bin/env _gpu_env_relay=1 /bin/sh $script)) {
        $word, $text = $line.Split(' ', 2)
        switch ($word) {
            'text' { $value += $text }
            'export' { [Environment]::SetEnvironmentVariable($text, $value -join "`n"); $value = @() }
            'unset' { [Environment]::SetEnvironmentVariable($text, [NullString]::Value) }
        }
    }
}
