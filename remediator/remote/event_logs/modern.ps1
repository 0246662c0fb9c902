# Windows Vista, 2008 and later. Get-WinEvent will not do: it reads a stale query again for ever.
# Newer than 2.0: Where .NET 3.5 is missing, the classic log is read instead.

# PowerShell 2.0 does not load it by itself, and it is absent without .NET 3.5.
$null = [Reflection.Assembly]::LoadWithPartialName('System.Core')

function Open-Query($log, [string]$xpath, [bool]$backwards) {
    $query = New-Object Diagnostics.Eventing.Reader.EventLogQuery $log.name, 'LogName', $xpath
    $query.ReverseDirection = $backwards
    New-Object Diagnostics.Eventing.Reader.EventLogReader $query
}

function Get-RecordMark($found) { New-Mark $found.RecordId $found.TimeCreated $found.Id }

function Find-Mark($log, [string]$xpath, [bool]$backwards) {
    $results = Open-Query $log $xpath $backwards
    try {
        $results.BatchSize = 1
        $found = $results.ReadEvent()
        if ($found) { try { Get-RecordMark $found } finally { $found.Dispose() } }
    } finally { $results.Dispose() }
}

function Get-PageQuery($log, $known, $last) {
    $tests = "EventRecordID>=$($known.record) and EventRecordID<=$last"
    $ids = @($log.filters | ForEach-Object { $_.ids } | Sort-Object -Unique)
    $anyId = @($log.filters | Where-Object { @($_.ids).Count -eq 0 }).Count
    if (-not $anyId -and $ids.Count -le $QueryIds) {
        $tests += " and (EventRecordID=$($known.record) or EventID=$($ids -join ' or EventID='))"
    }
    "*[System[$tests]]"
}

$readers += @{
    Open = { param($log)
        if (-not $log.handle) { $log.handle = New-Object Diagnostics.Eventing.Reader.EventLogSession }
        $info = $log.handle.GetLogInformation($log.name, 'LogName')
        "$($info.OldestRecordNumber)/$($info.RecordCount)"
    }
    Oldest = { param($log) Find-Mark $log '*' $false }
    Newest = { param($log) Find-Mark $log '*' $true }
    At = { param($log, $record) Find-Mark $log "*[System[EventRecordID=$record]]" $false }
    # The query asks for the known record too. If that does not come first, the log has wrapped or
    # been cleared since it was looked at, and the results would silently lack records.
    Read = { param($log, $page, $first, $last, $known)
        $record = $null
        $count = 0
        $wanted = @{}
        $system = [regex]'(?s)^.*?</System>'
        $names = [regex]'Name=|<UserData'
        $results = Open-Query $log (Get-PageQuery $log $known $last) $false
        try {
            while (-not $page.full -and $count -le $PageEvents) {
                try { $found = $results.ReadEvent() } catch {
                    # The query has gone stale. What it gave still counts, and a new one finds the gap.
                    if ($record -ge $first) { break }
                    throw
                }
                if (-not $found) { $record = $null; break }
                try {
                    $record = $found.RecordId
                    $time = $found.TimeCreated
                    $id = $found.Id
                    if (-not $count -and ($record -ne $known.record -or (Get-RecordMark $found).stamp -ne $known.stamp)) { break }
                    $count++
                    $source = $found.ProviderName
                    $kind = "$id $source"
                    if ($null -eq $wanted[$kind]) { $wanted[$kind] = Test-Wanted $log $source $id }
                    if ($record -ge $first -and $wanted[$kind]) {
                        # A message whose file is missing or broken must not block the log.
                        try { $message = $found.FormatDescription() } catch { $message = '' }
                        $values = @(foreach ($property in @($found.Properties)) { if ($property) { , $property.Value } })
                        # Only the XML has the values' names. The controller reads them, as it does from an export.
                        try { $xml = $found.ToXml() -replace $system, '' } catch { $xml = '' }
                        if ($xml -cnotmatch $names) { $xml = '' }
                        , @($record, $time, $id, $found.Level, $xml, $source, $found.MachineName, $message, $values)
                    }
                } finally { $found.Dispose() }
            }
        } finally { $results.Dispose() }
        if (-not $count) { throw 'The log is being overwritten faster than it is read.' }
        if ($record) { $page.stopped = New-Mark $record $time $id }
    }
}
