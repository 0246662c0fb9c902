# A node behind a gateway. Of the ways to read a log from afar, only WMI takes a credential.

function Find-Remote($query) {
    $where = @{ ComputerName = $Node.Address }
    if ($Node.Credential) { $where.Credential = $Node.Credential }
    Get-WmiObject -Query $query @where -ErrorAction Stop
}

# WMI writes local time and its offset in minutes: 20031225171828.000000+120.
function ConvertFrom-WmiTime([string]$text) {
    $culture = [Globalization.CultureInfo]::InvariantCulture
    $local = [DateTime]::ParseExact($text.Substring(0, 21), 'yyyyMMddHHmmss.ffffff', $culture)
    [DateTime]::SpecifyKind($local.AddMinutes(-[int]$text.Substring(21)), 'Utc')
}

function Get-Clock {
    ConvertFrom-WmiTime (Find-Remote 'SELECT LocalDateTime FROM Win32_OperatingSystem').LocalDateTime
}

function Get-WmiMark($found) {
    if ($found) { New-Mark $found.RecordNumber (ConvertFrom-WmiTime $found.TimeGenerated) $found.EventCode }
}

function Find-Records($log, $columns, $tests) {
    Find-Remote "SELECT $columns FROM Win32_NTLogEvent WHERE Logfile = $($log.quoted) AND $tests"
}

# WMI can neither sort nor stop early, so this passes over the records and keeps the two ends.
function Find-Ends($log, $from) {
    $ends = @{}
    Find-Records $log 'RecordNumber, TimeGenerated, EventCode' "RecordNumber >= $from" | ForEach-Object {
        if (-not $ends.oldest -or $_.RecordNumber -lt $ends.oldest.RecordNumber) { $ends.oldest = $_ }
        if (-not $ends.newest -or $_.RecordNumber -gt $ends.newest.RecordNumber) { $ends.newest = $_ }
    }
    @{ oldest = Get-WmiMark $ends.oldest; newest = Get-WmiMark $ends.newest }
}

$readers += @{
    Open = { param($log)
        $log.quoted = "'" + ($log.name -replace "[\\']", '\$0') + "'"
        # While the bookmarked record stands, nothing older than it matters.
        $ends = Find-Ends $log ([long]$log.record)
        $stands = $ends.oldest.record -eq $log.record -and $ends.oldest.stamp -eq $log.stamp
        if ([long]$log.record -gt 0 -and -not $stands) { $ends = Find-Ends $log 0 }
        if (-not $ends.newest) {
            $file = Find-Remote "SELECT LogfileName FROM Win32_NTEventlogFile WHERE LogfileName = $($log.quoted)"
            if (-not $file) { throw "There is no log named $($log.name)." }
        }
        $log.ends = $ends
        "$($ends.newest.record)/$($ends.newest.stamp)"
    }
    Oldest = { param($log) $log.ends.oldest }
    Newest = { param($log) $log.ends.newest }
    At = { param($log, $record)
        Get-WmiMark (Find-Records $log 'RecordNumber, TimeGenerated, EventCode' "RecordNumber = $record")
    }
    Read = { param($log, $page, $first, $last)
        $last = [Math]::Min($last, $first + $PageEvents - 1)
        $records = @(Find-Records $log '*' "RecordNumber >= $first AND RecordNumber <= $last")
        if (-not $records.Count) { throw 'The log is being overwritten faster than it is read.' }
        foreach ($found in @($records | Sort-Object RecordNumber)) {
            if (Test-Wanted $log $found.SourceName ([int]$found.EventCode)) {
                $level = @{ 1 = 2; 2 = 3 }[[int]$found.EventType]
                $values = @($found.InsertionStrings | Where-Object { $null -ne $_ })
                $time = ConvertFrom-WmiTime $found.TimeGenerated
                , @($found.RecordNumber, $time, $found.EventCode, $level, '', $found.SourceName, $found.ComputerName, $found.Message, $values)
            }
            if ($page.full) { break }
        }
        $page.stopped = Get-WmiMark $found
    }
}
