# Reads each log from its bookmark, and moves the bookmark in $Logs. Run again with the same
# $Logs and $Progress, as a watch does, it goes on from there and waits up to $Wait seconds for news.
#
# A log is @{ name; filters = @(@{ source; ids }); record; stamp }, with no record on a first read.
# A mark is a record's number and a stamp of its time and id: clearing can restart the numbering.
#
# Each of the files beside this one adds to $readers a table of blocks, which all take the log:
#   Open            a text that changes whenever the log does
#   Oldest, Newest  that record's mark, or nothing in an empty log
#   At              the mark of one record, if it is still there
#   Read            outputs a range's wanted events for Add-Events, until $page.full. If it stops
#                   short, it puts a mark in $page.stopped. It also gets the mark of a record that
#                   was just seen at or before the range's start.
#
# No function is called for each record, because a call costs more than all else that a record needs.
param($Logs, $Progress, $Wait, $PageEvents, $QueryIds, $TextLimit, $ParamLimit)

$watch = [Diagnostics.Stopwatch]::StartNew()
$readers = @()
$lookEvery = 400        # milliseconds
$pageCharacters = 200000
$xmlCharacters = 200000 # Windows keeps an event to 64 KB, but its XML is longer.
$pageSeconds = 5        # The classic log is filtered here, record by record.
$epoch = New-Object DateTime 1970, 1, 1

function Get-Clock { Get-Date }

function Get-Milliseconds($time) {
    [long][Math]::Floor(($time.ToUniversalTime() - $epoch).TotalMilliseconds)
}

function New-Mark($record, $time, $id) {
    $seconds = [long][Math]::Floor((Get-Milliseconds $time) / 1000)
    @{ record = [long]$record; stamp = "$seconds/$id" }
}

function Test-Wanted($log, $source, $id) {
    foreach ($filter in $log.filters) {
        if ($filter.source -and $filter.source -ne $source) { continue }
        if (@($filter.ids).Count -eq 0 -or $filter.ids -contains $id) { return $true }
    }
    $false
}

# One string an event, which travels many times faster than an object.
function Add-Events($page) {
    begin {
        $separator = [string][char]31
        $unsafe = [regex]'[\x00\x1f]'
        $start = $epoch.Ticks
        $characters = 0
        $lines = $page.events
    }
    process {
        $record, $time, $id, $level, $xml, $source, $computer, $message, $values = $_
        if ($xml.Length -gt $xmlCharacters) { $xml = $xml.Substring(0, $xmlCharacters) }
        if ($values.Count -gt $ParamLimit) { $values = @($values[0..($ParamLimit - 1)]) + '[cut]' }
        $texts = foreach ($text in @($source, $computer, $message) + $values) {
            if ($text -is [byte[]]) { $text = [BitConverter]::ToString($text).Replace('-', '') }
            $text = [string]$text
            if ($text.Length -gt $TextLimit) { $text.Substring(0, $TextLimit) + ' [cut]' } else { $text }
        }
        $ticks = $time.ToUniversalTime().Ticks - $start
        $milliseconds = ($ticks - $ticks % 10000) / 10000
        $line = @($record, $milliseconds, $id, $level, $xml) + $texts -replace $unsafe, ' ' -join $separator
        $characters += $line.Length
        if ($lines.Add($line) + 1 -ge $PageEvents -or $characters -ge $pageCharacters) { $page.full = $true }
    }
}

function Close-Log($log) {
    if ($log.handle) { $log.handle.Dispose() }
    $log.handle = $null
}

# The first reader that works. Windows 2003 may have the modern classes, but they only throw.
function Open-Log($log) {
    if ($log.reader) { return & $log.reader.Open $log }
    $problems = @()
    foreach ($reader in $readers) {
        try {
            $state = & $reader.Open $log
            $log.reader = $reader
            return $state
        }
        catch [Management.Automation.CommandNotFoundException] { }
        catch {
            $cause = $_.Exception.GetBaseException()
            if ($cause -isnot [PlatformNotSupportedException] -and $_.FullyQualifiedErrorId -notlike 'TypeNotFound*') { $problems += $cause.Message }
        }
        Close-Log $log
    }
    if (-not $problems.Count) { throw 'This host has no Windows event log that PowerShell can read.' }
    throw (@($problems | Select-Object -Unique) -join ' ')
}

# Changes $log only once nothing more can fail, so that a failed read can be repeated.
function Read-Log($log) {
    $state = Open-Log $log
    if ($state -eq $log.state) { return }
    $reader = $log.reader
    $page = @{ events = New-Object Collections.ArrayList; full = $false }
    $cleared = $false
    $lost = 0
    $mark = $newest = & $reader.Newest $log
    if (-not $newest) {
        $mark = $newest = @{ record = [long]0; stamp = '' }
        $cleared = [long]$log.record -gt 0
    }
    elseif ($null -ne $log.record -and ($newest.record -ne $log.record -or $newest.stamp -ne $log.stamp)) {
        $record = [long]$log.record
        $first = $record + 1
        $known = @{ record = $record; stamp = $log.stamp }
        if ($record -eq 0 -or (& $reader.At $log $record).stamp -ne $log.stamp) {
            $known = & $reader.Oldest $log
            if (-not $known) { throw 'The log was cleared while it was being read.' }
            $first = $known.record
            if ($first -gt $record) { $lost = $first - $record - 1 } else { $cleared = $true }
        }
        & $reader.Read $log $page $first $newest.record $known | Add-Events $page
        if ($page.stopped) { $mark = $page.stopped }
    }
    $log.state = $state
    $log.record = $mark.record
    $log.stamp = $mark.stamp
    # Each string costs a call to pack, so the lines go as one, with a NUL between them.
    $lines = @(if ($page.events.Count) { $page.events -join [char]0 })
    $log.answer = @{
        events = $lines; cleared = $cleared; lost = "$lost"; more = $mark.record -lt $newest.record
    }
    $page.events.Count -or $cleared -or $lost -or $log.answer.more
}

# Says whether there is news. A log that is cleared or wraps under a read fails that read, and the
# next try starts afresh.
function Update-Log($log) {
    foreach ($try in 1, 2, 3) {
        try { return Read-Log $log }
        catch { $problem = $_.Exception.GetBaseException().Message }
        finally { Close-Log $log }
        Test-Logon
    }
    $log.error = $problem
    [bool]$log.state
}

# Behind a gateway, a refused password must end the call before it is offered for each try and log.
function Test-Logon { if ($Node.Via) { $null = Get-Clock } }

function Wait-Logs([double]$Wait) {
    $pause = $lookEvery
    $again = $false
    do {
        $looked = $watch.Elapsed.TotalSeconds
        $news = $false
        foreach ($log in $Logs) { if (-not $log.error -and (Update-Log $log)) { $news = $true } }
        # However slow a busy log is to look at, looking takes at most a fifth of the time.
        # The first look is no guide, as it also loads code.
        if ($again) { $pause = [Math]::Max($lookEvery, [int](4000 * ($watch.Elapsed.TotalSeconds - $looked))) }
        $left = [int](1000 * ($Wait - $watch.Elapsed.TotalSeconds))
        $again = -not $news -and $left -gt 0
        if ($again) { Start-Sleep -Milliseconds ([Math]::Min($left, $pause)) }
    } while ($again)
    $looked
}

function Watch-Logs {
    Test-Logon
    foreach ($log in $Logs) { foreach ($key in 'reader', 'state', 'error') { $log.Remove($key) } }
    # The first read does not wait: it settles where the logs end, or that the node is back.
    if ($Progress.begun) { $looked = Wait-Logs $Wait } else { $looked = Wait-Logs 0 }
    $Progress.begun = $true
    $answers = @(foreach ($log in $Logs) {
        if ($log.error) { @{ error = $log.error } }
        else { $log.answer + @{ record = "$($log.record)"; stamp = $log.stamp } }
    })
    $computer = [string]$env:COMPUTERNAME
    if ($Node.Via) { $computer = $Node.Name }
    @{
        logs = $answers
        computer = $computer
        clock = "$(Get-Milliseconds (Get-Clock))"
        looked = $looked
        elapsed = $watch.Elapsed.TotalSeconds
    }
}
