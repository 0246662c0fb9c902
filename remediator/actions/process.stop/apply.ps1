param([string]$Name, $Id, [string]$User, [double]$Max)

Import-Win32
$failed = $false
$lines = @(foreach ($process in $Plan.data.processes) {
        $who = "$($process.name) (PID $($process.id))"
        try {
            if ([Remediator.Win32]::EndProcess($process.id, [long]$process.started, 30000)) { "Ended $who." } else { "$who had already exited." }
        } catch {
            $failed = $true
            "Could not end ${who}: $(Get-Win32Cause $_)"
        }
    })
if ($failed) { @{ failed = $lines -join ' ' } } else { @{ summary = $lines -join ' ' } }
