# These also keep a script from shutting down the lab's own host.

# Only /r and /s, with /f, /t, /d and /c. The exit code is the Win32 error.
function global:shutdown.exe {
    $words = [Collections.Queue]::new($args)
    $request = @{ delay = 30; reason = 0; comment = '' }
    $valid = $true
    while ($words.Count) {
        switch -Regex ("$($words.Dequeue())") {
            '^[/-][rs]$' { $request.restart = $_ -like '?r' }
            '^[/-]f$' { }
            '^[/-]t$' { $request.delay = [int]$words.Dequeue() }
            '^[/-]c$' { $request.comment = "$($words.Dequeue())" }
            '^[/-]d$' {
                if ($words.Dequeue() -notmatch '^(p:)?(\d+):(\d+)$') { $valid = $false; continue }
                $request.reason = ($Matches[1] ? 0x80000000L : 0) + 65536 * [int]$Matches[2] + [int]$Matches[3]
            }
            default { $valid = $false }
        }
    }
    # The limits are those of Windows 2003.
    $valid = $valid -and $request.Contains('restart') -and $request.delay -in 0..600 -and $request.comment.Length -le 127
    $global:LASTEXITCODE = $valid ? (Invoke-Lab power.request $request) : 87
    if (-not $global:LASTEXITCODE) { return }
    $text = @{
        5 = 'Access is denied.'; 87 = 'The parameter is incorrect.'
        1115 = 'A system shutdown is in progress.'; 1190 = 'A system shutdown has already been scheduled.'
    }[[int]$global:LASTEXITCODE]
    Write-Error "$text($global:LASTEXITCODE)" -ErrorId NativeCommandError -ErrorAction Continue
}
Set-Alias shutdown shutdown.exe -Scope Global

function global:Restart-Computer { [CmdletBinding()] param([switch]$Force) shutdown.exe /r /t 0 }
function global:Stop-Computer { [CmdletBinding()] param([switch]$Force) shutdown.exe /s /t 0 }
