# One pipeline that repeats jobs for as long as its session lasts, and streams their answers.
# Each job runs in a further runspace of this process, so that a slow one delays no other.
#
# Each input is a turn, @{ Add; Drop; Seconds }, which adds and drops lists of jobs and then runs
# all that there are. Nothing starts between turns, so a controller that is dead or behind stops it.
# A list is @{ Id; Jobs }, and remote/stream.py describes a job.
#
# Each output is a line of "kind list job step began ended now clock", and then a body. The times are
# milliseconds since the turn began, and the clock's since 1970. The kinds are answer, late, broke,
# end and renew.
#
# Once take_over.ps1 has taken the process for other work, only the job that reads the logs goes on,
# in short turns. A probe shares the environment with that work, and may get stuck.
param($Request)

begin {
    $ErrorActionPreference = 'Stop'
    $lists = @{}
    $gates = @{}
    $watch = @{ Idle = @(); Stopping = @() }

    $shortTurn = 0.5

    function Get-Now { [Diagnostics.Stopwatch]::GetTimestamp() / [double][Diagnostics.Stopwatch]::Frequency }

    function Write-Message([string]$Head, $Began, $Ended, [string]$Body) {
        $times = foreach ($time in $Began, $Ended, (Get-Now)) { [long](1000 * ($time - $watch.Began)) }
        $watch.Written += $Body.Length
        $clock = [long](([DateTime]::UtcNow.Ticks - 621355968000000000) / 1e4)
        , [Text.Encoding]::UTF8.GetBytes("$Head $times $clock`n$Body")
    }

    # So that a script which changes its parameters gets them afresh each time.
    function Copy-Value($Value) {
        if ($Value -is [Collections.IDictionary]) {
            $copy = @{}
            foreach ($entry in $Value.GetEnumerator()) { $copy[$entry.Key] = Copy-Value $entry.Value }
        } elseif ($Value -is [Collections.IList] -and $Value -isnot [byte[]]) {
            $copy = New-Object Collections.ArrayList
            foreach ($item in $Value) { $null = $copy.Add((Copy-Value $item)) }
        } else { $copy = $Value }
        , $copy
    }

    # A runspace that has what the endpoint's configuration gives to every session.
    function Get-Worker {
        if ($watch.Idle.Count) {
            $worker, $rest = $watch.Idle
            $watch.Idle = @($rest | Where-Object { $_ })
            return $worker
        }
        $configuration = [Management.Automation.Runspaces.Runspace]::DefaultRunspace.InitialSessionState
        $worker = [Management.Automation.Runspaces.RunspaceFactory]::CreateRunspace($Host, $configuration)
        $worker.ThreadOptions = 'UseNewThread'
        $worker.Open()
        $worker
    }

    function Start-Step($Job, [int]$Step) {
        $given = $Job.Steps[$Step].Request
        if (-not $Job.Stateful) { $given = Copy-Value $given }
        $given.Call = $null
        $worker = Get-Worker
        $shell = [Management.Automation.PowerShell]::Create()
        $shell.Runspace = $worker
        $null = $shell.AddScript($Job.Steps[$Step].Script, $true).AddParameter('Request', $given)
        $Job.Run = @{ Step = $Step; Stateful = $Job.Stateful; Given = $given; Worker = $worker; Shell = $shell; Began = Get-Now; Handle = $shell.BeginInvoke() }
    }

    function Stop-Step($Job) {
        if (-not $Job.Run) { return }
        $Job.Run.Stopped = Get-Now
        $null = $Job.Run.Shell.BeginStop($null, $null)
        $watch.Stopping += $Job.Run
        $Job.Run = $null
    }

    # A script may have changed the runspace, and the environment, which all runspaces share.
    function Remove-Worker($Run) {
        $Run.Shell.Dispose()
        $Run.Worker.Dispose()
        if ($Run.Stateful) { return }
        $now = [Environment]::GetEnvironmentVariables()
        foreach ($name in @($now.Keys)) { if (-not $watch.Environment.Contains($name)) { Remove-Item -LiteralPath "Env:$name" -ErrorAction SilentlyContinue } }
        foreach ($entry in $watch.Environment.GetEnumerator()) {
            if ($now[$entry.Key] -cne $entry.Value) { [Environment]::SetEnvironmentVariable($entry.Key, $entry.Value) }
        }
    }

    function Complete-Step($Job, [string]$About) {
        $run = $Job.Run
        $Job.Run = $null
        $call = $run.Given.Call
        $kind = 'answer'
        try { $body = [Text.Encoding]::UTF8.GetString([byte[]]$run.Shell.EndInvoke($run.Handle)[0].PSObject.BaseObject) } catch {
            $kind = 'broke'
            $body = $_.Exception.GetBaseException().Message
            $call = @{ Soiled = $true; Failed = $true; Ended = [Diagnostics.Stopwatch]::GetTimestamp() }
        }
        $ended = $call.Ended / [double][Diagnostics.Stopwatch]::Frequency
        Write-Message "$kind $About" $run.Began $ended $body
        if ($call.Soiled) { Remove-Worker $run } else {
            $run.Shell.Dispose()
            $watch.Idle = @($run.Worker) + $watch.Idle
        }
        # The password may have been refused. The controller judges that before it is offered again.
        if ($call.Failed -and $run.Given.Password) { $watch.Until = 0; return }
        $next = $run.Step + 1
        if ($next -ge $Job.Steps.Count -or ($Job.Conditional -and -not $call.Passed)) { return }
        # What a step found before a long pause between turns may no longer be so.
        if ($watch.Began - $ended -gt 1) { $next = 0 }
        Start-Step $Job $next
    }

    function Complete-Jobs($List) {
        foreach ($job in $List.Jobs) {
            $run = $job.Run
            if (-not $run) { continue }
            $about = "$($List.Id) $($job.Id) $($run.Step)"
            if ($run.Handle.IsCompleted) { Complete-Step $job $about }
            elseif ((Get-Now) - $run.Began -gt $job.Timeout) {
                Stop-Step $job
                Write-Message "late $about" $run.Began (Get-Now)
            } else { continue }
            if (-not $job.Run) { $job.Took = (Get-Now) - $job.Began }
        }
    }

    # Until when a gate is full. A job takes up one of its places until it ends, or for Spacing.
    function Get-Hold($Gate, [double]$Now) {
        $inside = @(foreach ($job in $gates[$Gate.Name]) {
                if ($job.Run -and -not $job.Waits -and $job.Began + $Gate.Spacing -gt $Now) { $job }
            })
        $gates[$Gate.Name] = $inside
        if ($inside.Count -lt $Gate.Places) { 0 } else { $inside[0].Began + $Gate.Spacing }
    }

    # Starts what is due, and returns when to look again. Quick jobs go first, but not for ever.
    function Start-Jobs {
        $now = Get-Now
        $jobs = @(foreach ($list in $lists.Values) { $list.Jobs })
        $due = @(foreach ($job in $jobs) { if (-not $job.Run -and $job.Due -le $now) { $job } })
        if ($due.Count -gt 1) {
            $due = @($due | Sort-Object { [Math]::Max($_.Due, $_.Began + $_.Took) + [Math]::Min($_.Took, $_.Gate.Spacing) }, { $_.Id })
        }
        $soonest = [double]::MaxValue
        foreach ($job in $due) {
            if (-not $job.Stateful) {
                $null = $watch.Shared.Quiet.Reset()
                if ($watch.Shared.Taken) { continue }
            }
            # After its first round, a job with no interval spends its time waiting for news.
            $job.Waits = $job.Began -and -not $job.Every
            if (-not $job.Waits) {
                $hold = [double](Get-Hold $job.Gate $now)
                if ($now -lt $hold) { $soonest = [Math]::Min($soonest, $hold); continue }
                $gates[$job.Gate.Name] += $job
            }
            if ($job.Every) { $job.Due += $job.Every * ([Math]::Floor(($now - $job.Due) / $job.Every) + 1) }
            Start-Step $job 0
            $job.Began = $job.Run.Began
        }
        foreach ($job in $jobs) { if (-not $job.Run -and $job.Due -gt $now) { $soonest = [Math]::Min($soonest, $job.Due) } }
        $soonest
    }

    function Update-Quiet {
        foreach ($list in $lists.Values) { foreach ($job in $list.Jobs) { if ($job.Run -and -not $job.Stateful) { return } } }
        if (-not $watch.Stopping.Count) { $null = $watch.Shared.Quiet.Set() }
    }

    function Initialize-Watch {
        $watch.Environment = [Environment]::GetEnvironmentVariables()
        $watch.Shared = [Collections.Hashtable]::Synchronized(@{ Quiet = New-Object Threading.ManualResetEvent $true })
        [AppDomain]::CurrentDomain.SetData("Remediator $($Request.Shell)", $watch.Shared)
    }

    # Returns how many scripts cannot be stopped, as when they are blocked in a call to Windows.
    function Remove-Stopped {
        $left = @()
        foreach ($run in $watch.Stopping) { if ($run.Handle.IsCompleted) { Remove-Worker $run } else { $left += $run } }
        $watch.Stopping = $left
        $stuck = 0
        foreach ($run in $left) { if ((Get-Now) - $run.Stopped -gt $Request.StopWithin) { $stuck++ } }
        $stuck
    }

    # For at most a second, since the wait cannot be interrupted.
    function Wait-Jobs([double]$Until) {
        $milliseconds = [int][Math]::Ceiling(1000 * [Math]::Max([double]0, [Math]::Min([double]1, $Until - (Get-Now))))
        $handles = @(foreach ($list in $lists.Values) { foreach ($job in $list.Jobs) { if ($job.Run) { $job.Run.Handle.AsyncWaitHandle } } })
        if (-not $handles.Count) { return [Threading.Thread]::Sleep($milliseconds) }
        # WaitAny takes no more.
        if ($handles.Count -gt 63) { $handles = $handles[0..62] }
        $null = [Threading.WaitHandle]::WaitAny([Threading.WaitHandle[]]$handles, $milliseconds, $false)
    }

    function Remove-List($Id) {
        foreach ($job in $lists[$Id].Jobs) { Stop-Step $job }
        $lists.Remove($Id)
    }

    function Invoke-Turn($Turn) {
        $watch.Until = $watch.Began + $Turn.Seconds
        $watch.Written = 0
        if (-not $watch.Environment) { Initialize-Watch }
        foreach ($id in $Turn.Drop) { Remove-List $id }
        foreach ($list in $Turn.Add) {
            foreach ($job in $list.Jobs) { $job.Due += $watch.Began; $job.Began = $job.Took = [double]0 }
            $lists[$list.Id] = $list
        }
        while ($true) {
            foreach ($list in $lists.Values) { Complete-Jobs $list }
            if ((Remove-Stopped) -ge $Request.MaxStuck) { return Write-Message 'renew 0 0 0' (Get-Now) (Get-Now) }
            Update-Quiet
            if ($watch.Shared.Taken) { $watch.Until = [Math]::Min([double]$watch.Until, [Math]::Max([double]$watch.Began, [double]$watch.Shared.Taken) + $shortTurn) }
            if ((Get-Now) -ge $watch.Until -or $watch.Written -gt $Request.MaxWritten) { return Write-Message 'end 0 0 0' (Get-Now) (Get-Now) }
            $soonest = [double](Start-Jobs)
            Update-Quiet
            Wait-Jobs ([Math]::Min([double]$watch.Until, $soonest))
        }
    }
}

process {
    # As in language.ps1, which cannot go before these blocks.
    if ("$($ExecutionContext.SessionState.LanguageMode)" -eq 'ConstrainedLanguage') { return 'ConstrainedLanguage' }
    $watch.Began = Get-Now
    $ended = $false
    try {
        Invoke-Turn $_
        $ended = $true
    } catch {
        Write-Message 'broke 0 0 0' (Get-Now) (Get-Now) $_.Exception.GetBaseException().Message
    } finally {
        if (-not $ended) { foreach ($id in @($lists.Keys)) { Remove-List $id } }
    }
}

# The input ends only if the process lives on.
end {
    foreach ($id in @($lists.Keys)) { Remove-List $id }
    foreach ($worker in $watch.Idle) { $worker.Dispose() }
}
