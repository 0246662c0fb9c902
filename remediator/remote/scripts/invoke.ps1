# False only if every command is written as Verb-Noun, and none is chosen while the script runs.
function Test-MayRunProgram([string]$Text) {
    $errors = $afterDot = $null
    foreach ($token in [Management.Automation.PSParser]::Tokenize($Text, [ref]$errors)) {
        $kind, $content = "$($token.Type)", $token.Content
        if ($kind -eq 'Command' -and $content -cnotmatch '^[A-Z]\w+-[A-Z]\w+$') { return $true }
        if ($content -match '^(&|Invoke-Expression|InvokeScript)$|ScriptBlock\]?$' -and $kind -ne 'CommandParameter') { return $true }
        if ($afterDot -and $kind -ne 'Member') { return $true }
        # The commands inside a string have no tokens of their own.
        if ($kind -match 'String|CommandArgument' -and $content -match '\$\((?!\$[\w.:]+\))') { return $true }
        $afterDot = $kind -eq 'Operator' -and $content -eq '.'
    }
    $false
}

# remote/stderr/ says why a script that runs a program needs more than a plain Stop.
function New-ErrorPreference([string]$Text) {
    $special = $Request.Preference
    if ($special -and (@($Request.Libraries) + $Text | Where-Object { Test-MayRunProgram $_ })) {
        # Compiling needs room in TEMP, and the script may be the one that frees it.
        try { return & ([scriptblock]::Create($special.Script)) $special.Source } catch { }
    }
    New-Object Management.Automation.PSVariable 'ErrorActionPreference', 'Stop'
}

function Test-Stderr($Record) { $Record.FullyQualifiedErrorId -like 'NativeCommandError*' }

# Runs a script, hands each thing it outputs to $Collect, and says how it ended.
# Its own module keeps its variables and functions apart from ours and from the next script's.
# Its own pipeline is all that `exit` or a stray `break` can end.
# With a $Log, its messages, such as warnings, go to $Collect too.
function Invoke-Script([string]$Text, [scriptblock]$Collect, $Plan, [scriptblock]$Log) {
    $module = New-Object Management.Automation.PSModuleInfo $true
    $variables = $module.SessionState.PSVariable
    $variables.Set([Management.Automation.PSVariable](New-ErrorPreference $Text))
    if ($Request.IgnoreErrors) { $variables.Get('ErrorActionPreference').Value = 'Continue' }
    $variables.Set('ProgressPreference', 'SilentlyContinue')
    $variables.Set('Node', $Request.Node)
    $variables.Set('Sources', $Request.Sources)
    $variables.Set('Plan', $Plan)
    # In a new module's scope, the first pipeline after a `catch` or a `switch` would get no $_ for its first item.
    . $module { 1 | ForEach-Object { } }
    $command = '& $body'
    if ($Log -and $PSVersionTable.PSVersion.Major -ge 3) { $command = '& $body *>&1 | & $Collect' }
    if ($Log -and $PSVersionTable.PSVersion.Major -lt 5) {
        $said = New-Object psobject | Add-Member -PassThru -MemberType ScriptMethod -Name Enqueue -Value { & $Log $args[0][0] $args[0][1] $args[0][2] }
        $variables.Set('RemediatorRun', @{ Said = $said })
        . $module ([scriptblock]::Create($Request.Console))
    }
    $ending = @{ Error = $null; Finished = $false; ExitCode = 0 }
    $body = {
        try {
            foreach ($library in $Request.Libraries) { $null = . $module ([scriptblock]::Create($library)) }
            $parameters = $Request.Parameters
            . $module ([scriptblock]::Create($Text)) @parameters 2>&1 | & $Collect
            $ending.Finished = $true
        } catch {
            $ending.Error = $_
        }
    }
    $global:LASTEXITCODE = 0
    $global:RemediatorState = $null
    $pipeline = [Management.Automation.Runspaces.Runspace]::DefaultRunspace.CreateNestedPipeline($command, $false)
    try { $null = $pipeline.Invoke() } finally { $pipeline.Dispose() }
    $ending.ExitCode = $global:LASTEXITCODE
    $ending
}

function Get-ErrorCode($Cause) {
    if ($Cause -is [UnauthorizedAccessException]) { return 0x80070005 }
    # COM's errors, which include WMI's and the directory's logon failures.
    if ($Cause.ErrorCode -is [int]) { return $Cause.ErrorCode }
    # Before .NET 4.5 no other exception shows its code.
    $Cause | Select-Object -ExpandProperty HResult -ErrorAction SilentlyContinue
}

# With its code, where that tells the controller that the second hop's password may be wrong.
function Get-Message($Record) {
    $message = "$($Record.Exception.Message)"
    if (-not $message) { $message = 'The script threw an error with no message.' }
    if (Test-Stderr $Record) {
        $message = "The script stopped at what a program wrote to stderr, so the program's work may be half done: $message`n" +
            'If that is only a warning, set $ErrorActionPreference to Continue around the program.'
    }
    if ($Request.Files -and $Record.Exception -is [Management.Automation.PSSecurityException]) {
        $message += "`nThe node's execution policy applies to a ``file``. Sign the script, or run Set-ExecutionPolicy RemoteSigned there."
    }
    $code = '0x{0:X8}' -f [int](Get-ErrorCode $Record.Exception.GetBaseException())
    if ($code -match '8007052E|80070005' -and $message -notmatch $code) { "$message ($code)" } else { $message }
}

# What an action's or a probe's script outputs, as one array. It may not end early.
function Get-Output([string]$Text, $Plan) {
    $output = New-Object Collections.ArrayList
    $ending = Invoke-Script $Text { process { if ($_ -isnot [Management.Automation.ErrorRecord]) { $null = $output.Add($_) } } } $Plan
    if ($ending.Error) { throw (Get-Message $ending.Error) }
    if (-not $ending.Finished) { throw "The script stopped without an answer (exit code $($ending.ExitCode))." }
    , $output.ToArray()
}
