# A script file was written for a console, and its runspace has none.
function global:Clear-Host { }
function global:Read-Host { throw "The script asked for input with Read-Host ($args), and nobody is there to answer. Give it the value as a parameter." }
function global:Out-Host { $RemediatorRun.Said.Enqueue(@('host', ($input | Out-String -Width 4096).Trim())) }
function global:Out-Default { $input | Out-Host }

# As at a console, a later `exit` replaces this code.
Add-Member -InputObject $Host -Force -MemberType ScriptMethod -Name SetShouldExit -Value { $RemediatorRun.HasCode = $true; $global:LASTEXITCODE = $args[0] }
Add-Member -InputObject $Host.UI -Force -MemberType ScriptMethod -Name WriteLine -Value { $RemediatorRun.Said.Enqueue(@('host', "$($args | Select-Object -Last 1)")) }
Add-Member -InputObject $Host.UI -Force -MemberType ScriptMethod -Name WriteErrorLine -Value { $RemediatorRun.Said.Enqueue(@('stderr', "$args")) }
$RemediatorRun.Window = New-Object psobject -Property @{
    WindowTitle = ''; ForegroundColor = [ConsoleColor]::Gray; BackgroundColor = [ConsoleColor]::Black
    BufferSize = New-Object Management.Automation.Host.Size 120, 3000; WindowSize = New-Object Management.Automation.Host.Size 120, 50
}
Add-Member -InputObject $Host.UI -Force -MemberType NoteProperty -Name RawUI -Value $RemediatorRun.Window
