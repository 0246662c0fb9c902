param([string]$Name, $Id, [string]$User, [double]$Max)

$NeededByWindows = 'System', 'Idle', 'Secure System', 'Registry', 'Memory Compression', 'smss', 'csrss', 'wininit', 'winlogon',
    'LogonUI', 'services', 'lsass', 'LsaIso', 'lsm', 'svchost', 'clussvc', 'resrcmon', 'rhs'

function Test-Owner([string]$Owner) {
    -not $User -or $Owner -eq $User -or $Owner.Split('\')[-1] -eq $User
}

# Why the process is never ended, or nothing.
function Get-Objection($Process, $Services) {
    if ($NeededByWindows -contains $Process.name) { return 'Windows needs it.' }
    if ($Process.id -eq $PID -or $Process.name -eq 'wsmprovhost') { return 'It hosts a remote PowerShell session, which may be Remediator''s own.' }
    $hosted = @($Services | Where-Object { $_.ProcessId -eq $Process.id } | ForEach-Object { $_.Name })
    if ($hosted.Count) {
        return "It hosts the service $($hosted -join ', '), and Windows would take that for a crash. Use service.stop, or service.restart with ``kill``."
    }
    if (-not $Process.started) { return 'It has just exited, or this account may not inspect it.' }
    if ([Remediator.Win32]::IsCritical($Process.id)) { return 'Windows has marked it as critical, and would crash.' }
}

function Get-Plan {
    $program = $Name -replace '\.exe$', ''
    $found = @([Remediator.Win32]::Processes('') | Where-Object { $_.Name -eq $program -and ($null -eq $Id -or $_.Id -eq $Id) } | Sort-Object Id |
            ForEach-Object { @{ id = [int]$_.Id; name = $_.Name; started = [Remediator.Win32]::StartTime($_.Id); user = [Remediator.Win32]::User($_.Id) } } |
            Where-Object { Test-Owner $_.user })
    if (-not $found.Count) { return @{ nothing = "No such process of $program is running." } }
    $services = @([Remediator.Win32]::RunningServices())
    foreach ($process in $found) {
        $objection = Get-Objection $process $services
        if ($objection) { return @{ cannot = "$($process.name) (PID $($process.id)) will not be ended. $objection" } }
    }
    if ($found.Count -gt $Max) {
        return @{ cannot = "$($found.Count) processes of $program match, and ``max`` is $Max. Choose among them with ``id`` or ``user``, or raise ``max``." }
    }
    @{
        changes = @($found | ForEach-Object {
                $started = [DateTime]::FromFileTimeUtc($_.started).ToString('s')
                "End $($_.name) (PID $($_.id), started ${started}Z by $($_.user)). Unsaved work will be lost."
            })
        # As text, because the time has more digits than JSON's numbers keep.
        data = @{ processes = @($found | ForEach-Object { @{ id = $_.id; name = $_.name; started = "$($_.started)" } }) }
    }
}

if ($Max -lt 1 -or $Max -gt 100) { return @{ cannot = 'The `max` of process.stop must be from 1 to 100.' } }
if ($Name -match '[*?\\/]') { return @{ cannot = "'$Name' is not the name of a program. Give it with no folder and no wildcard." } }
try { Invoke-WithWin32 { Get-Plan } } catch { @{ cannot = Get-Win32Cause $_ } }
