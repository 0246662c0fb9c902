# Runs a script file as `powershell -File` would: from the disk, byte for byte, in a runspace of its own.
function Invoke-File([scriptblock]$Collect, [scriptblock]$Log, $Run) {
    $folder = New-RunningPath ([Guid]::NewGuid().ToString('N').Substring(0, 12))
    $runspace = $pipeline = $null
    $shared = @{ Parameters = $Request.Parameters; Said = [Collections.Queue]::Synchronized((New-Object Collections.Queue)) }
    try {
        $paths = @(Save-Files $folder)
        # It has what the endpoint's configuration gives to every session, and no host to ask for input.
        $configuration = [Management.Automation.Runspaces.Runspace]::DefaultRunspace.InitialSessionState
        $runspace = [Management.Automation.Runspaces.RunspaceFactory]::CreateRunspace($configuration)
        $runspace.Open()
        Set-FileSession $runspace $shared $paths
        $pipeline = New-FilePipeline $runspace $paths[0]
        $pipeline.InvokeAsync()
        do {
            $running = 'Completed', 'Failed', 'Stopped' -notcontains "$($pipeline.PipelineStateInfo.State)"
            if ($running -and $pipeline.Output.WaitHandle.WaitOne(200, $false) -and -not $pipeline.Output.Count) { [Threading.Thread]::Sleep(1) }
            $pipeline.Output.NonBlockingRead() | & $Collect
            while ($shared.Said.Count) { $said = $shared.Said.Dequeue(); if ($Log) { & $Log $said[0] $said[1] $said[2] } }
        } while ($running)
        # There, because the modules that the script loaded know how to lay out their objects.
        $layout = '$input | Microsoft.PowerShell.Utility\Out-String -Width 4096'
        try { if ($Log) { $Run.Text = $runspace.CreatePipeline($layout).Invoke($Run.Output) -join '' } } catch { }
        # Now, because a property that the script defined can be read only while its runspace is open.
        if ($Log -and -not $Run.TooMany) { $Run.Data = Get-Value $Run.Items }
        Get-FileEnding $pipeline $shared $Run
    } finally {
        if ($pipeline) { $pipeline.Dispose() }
        if ($runspace) { $runspace.Dispose() }
        Remove-RunningPath $folder
    }
}

function Save-Files([string]$Folder) {
    foreach ($each in $Request.Files) {
        $path = [IO.Path]::GetFullPath([IO.Path]::Combine($Folder, $each.Name))
        try {
            $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path))
            [IO.File]::WriteAllBytes($path, $each.Bytes)
        } catch { throw "The script did not start, because $($each.Name) cannot be put on the node: $($_.Exception.GetBaseException().Message)" }
        $path
    }
}

function Set-FileSession($Runspace, $Shared, $Paths) {
    $session = $Runspace.SessionStateProxy
    $session.SetVariable('Node', $Request.Node)
    $session.SetVariable('RemediatorRun', $Shared)
    $session.SetVariable('ProgressPreference', 'SilentlyContinue')
    $null = $session.Path.SetLocation([Management.Automation.WildcardPattern]::Escape($PWD.Path))
    $text = @(foreach ($path in $Paths -match '\.psm?1$') { [IO.File]::ReadAllText($path) }) -join "`n"
    if ($text -match 'ErrorActionPreference') {
        $preference = [Management.Automation.PSVariable](New-ErrorPreference $text)
        $preference.Value = [Management.Automation.ActionPreference]::Continue
        $session.PSVariable.Remove('ErrorActionPreference')
        $session.PSVariable.Set($preference)
    }
    $null = $Runspace.CreatePipeline($Request.Console).Invoke()
}

function New-FilePipeline($Runspace, [string]$Path) {
    # -File runs a script in the global scope, as a dot does, but under the name of its path.
    $dot = if ([IO.File]::ReadAllText($Path) -notmatch 'InvocationName|MyInvocation\.Line') { '. ' }
    # `exit` makes $? false, and a program's exit code does not. An error that ends the script skips `end`.
    $text = '$RemediatorArguments = $RemediatorRun.Parameters; ' + $dot + ($Path -replace '[^\w\\/:.]', '`$0') +
        ' @RemediatorArguments | & { process { , $_ } end { $RemediatorRun.Finished = $true } }; ' +
        '$RemediatorRun.Exited = -not $?; $RemediatorRun.Code = $ExecutionContext.SessionState.PSVariable.GetValue("global:LASTEXITCODE")'
    $pipeline = $Runspace.CreatePipeline($text)
    $streams = if ($PSVersionTable.PSVersion.Major -ge 3) { 'All' } else { 'Error' }
    $pipeline.Commands[0].MergeMyResults($streams, 'Output')
    $pipeline.Input.Close()
    $pipeline
}

function Get-FileEnding($Pipeline, $Shared, $Run) {
    $ending = @{ Error = $null; ExitCode = 0 }
    $cause = $Pipeline.PipelineStateInfo.Reason
    if ($cause -is [Management.Automation.IContainsErrorRecord]) { $ending.Error = $cause.ErrorRecord }
    elseif ($cause) { $ending.Error = New-Object Management.Automation.ErrorRecord $cause, 'Failed', 'NotSpecified', $null }
    elseif ($Shared.Exited -and -not $Shared.Finished) { $ending.Error = $Run.LastError }
    elseif (($Shared.Exited -or $Shared.HasCode) -and $Shared.Code) { $ending.ExitCode = $Shared.Code }
    $ending
}
