# What a script can change in its session from inside a scope of its own, less what modules
# bring and what PowerShell itself keeps changing.
function Get-SessionState {
    $moving = '^(\?|\^|\$|_|args|input|Error|LASTEXITCODE|PWD|RemediatorState|StackTrace|MyInvocation|PS(BoundParameters|CommandPath|ScriptRoot|Item))$'
    $items = $ExecutionContext.InvokeProvider.ChildItem
    $parts = @(
        foreach ($variable in Get-Variable -Scope Global) {
            if (-not $variable.ModuleName -and $variable.Name -notmatch $moving) { $variable.Name; $variable.Value -as [string] }
        }
        foreach ($command in $items.Get('Function:', $false) + $items.Get('Alias:', $false)) {
            if ("$($command.ModuleName)" -match '^($|__DynamicModule)') { $command.Name; $command.Definition.GetHashCode() }
        }
        foreach ($entry in [Environment]::GetEnvironmentVariables().GetEnumerator()) { $entry.Key; $entry.Value }
        if ($global:PSDefaultParameterValues) { $global:PSDefaultParameterValues.Keys }
    )
    $parts -join "`n"
}

# Runs a playbook's own script. Returns its output, up to the limit, and why it failed, if it did.
# A step has a $Log, which takes a stream's name, a text, and whether the line goes on. A probe has none.
function Invoke-OwnScript([scriptblock]$Log) {
    $run = @{ Output = New-Object Collections.ArrayList; Size = 0; Cut = $false; Items = New-Object Collections.ArrayList; ItemsSize = 0; Failure = $null }
    $streams = @{
        'System.Management.Automation.InformationRecord' = 'host'; 'System.Management.Automation.WarningRecord' = 'warning'
        'System.Management.Automation.VerboseRecord' = 'verbose'; 'System.Management.Automation.DebugRecord' = 'debug'
    }
    # What the last script left is known, if it had this wrapper too: the state lists a wrapper's functions.
    $last = $ExecutionContext.SessionState.PSVariable.GetValue('global:RemediatorState')
    if ($last -and $last.Wrapper -eq $Request.WrapperName) { $before = $last.State } else { $before = Get-SessionState }
    $location = $PWD.Path
    $take = {
        process {
            $item = $_
            try {
                $kind = ''
                if ($null -ne $item) { $kind = [string]$item.PSObject.TypeNames[0] }
                if ($streams.ContainsKey($kind)) {
                    if ($Log) { & $Log $streams[$kind] "$item" ($streams[$kind] -eq 'host' -and $item.MessageData.NoNewLine) }
                    return
                }
                if ($item -is [Management.Automation.ErrorRecord]) {
                    Add-Error $run $item $Log
                    # Only a step that is written in the playbook has its errors in its output too.
                    if ($Request.Files -or -not $Log) { return }
                    $item = "$item"
                } elseif ($run.Cut -and $run.TooMany) {
                    return
                } elseif ($kind.StartsWith('Microsoft.PowerShell.Commands.Internal.Format.')) {
                    $run.Formatted = $true
                } elseif ($Log -and -not $run.TooMany) {
                    if ($item -is [string]) { $run.ItemsSize += $item.Length }
                    $run.TooMany = $run.Items.Add($item) -ge $Request.Value.Items -or $run.ItemsSize -gt $Request.Value.Size
                }
                if ($run.Size -gt $Request.OutputLimit) {
                    $run.Cut = $true
                } else {
                    # Add would unwrap the item, and some, such as help, lose their layout then.
                    $run.Output.AddRange((, $item))
                    if ($item -is [string] -or $item -is [ValueType]) { $run.Size += "$item".Length + 1 } else { $run.Size += 80 }
                }
            } catch {
                # Trouble with one object must not cut a change short.
                if (-not $run.Failure) { $run.Failure = "Something that the script output cannot be read: $($_.Exception.Message)" }
            }
        }
    }
    if ($Request.Files) {
        $ending = Invoke-File $take $Log $run
    } else {
        $ending = Invoke-Script $Request.Script $take $null $Log
        if ($Log -and -not $run.TooMany) { $run.Data = Get-Value $run.Items }
    }
    if ($ending.Error) {
        if ($Log -and -not [object]::ReferenceEquals($ending.Error, $run.LastError)) { & $Log 'error' (Get-ErrorLine $ending.Error) }
        $run.Failure = Get-Message $ending.Error
    } elseif ($Request.OkExitCodes -notcontains [int]$ending.ExitCode -and -not $run.Failure) {
        $run.Failure = "The script ended with exit code $($ending.ExitCode)."
    }
    # The controller gives up a soiled session, which is surer than cleaning it.
    try {
        $null = $ExecutionContext.SessionState.Path.SetLocation([Management.Automation.WildcardPattern]::Escape($location))
        $after = Get-SessionState
        $global:RemediatorState = @{ Wrapper = $Request.WrapperName; State = $after }
        $Call.Soiled = $after -cne $before
    } catch {
        $Call.Soiled = $true
    }
    if ($run.Failure) { $run.Failure = Limit-Text $run.Failure $false }
    $run
}

function Add-Error($Run, $Record, [scriptblock]$Log) {
    # A program's stderr is only text: its exit code says whether it failed.
    if (Test-Stderr $Record) {
        if ($Log) { & $Log 'stderr' "$Record" }
        return
    }
    $Run.LastError = $Record
    if ($Log) { & $Log 'error' (Get-ErrorLine $Record) }
    if ($Run.Failure -or $Request.IgnoreErrors) { return }
    $Run.Failure = if ("$Record") { "$Record" } else { 'The script wrote an error with no message.' }
}

function Get-ErrorLine($Record) {
    $place = $Record.InvocationInfo
    if (-not ($place -and $place.ScriptName)) { return "$Record" }
    "$([IO.Path]::GetFileName($place.ScriptName)):$($place.ScriptLineNumber): $Record"
}

function Limit-Text([string]$Text, [bool]$Cut) {
    # First, so that no cut leaves half a secret.
    $Text = Hide-Secrets $Text
    $limit = $Request.OutputLimit
    if (-not $Cut -and $Text.Length -le $limit) { return $Text }
    $Text.Substring(0, [Math]::Min($limit, $Text.Length)) + "`n[cut: the limit is $limit characters]"
}
