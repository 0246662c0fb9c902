# The classic log: Windows 2003, and 2008 without .NET 3.5.

# PowerShell hides a getter's exception, hence get_Count() and get_Item(): denied is not empty.
function Get-ClassicMark($entry) {
    New-Mark $entry.Index $entry.TimeGenerated ($entry.InstanceId -band 0xFFFF)
}

function Get-ClassicEnd($log, [switch]$Newest) {
    $count = $log.handle.Entries.get_Count()
    $position = 0
    if ($Newest) { $position = $count - 1 }
    if ($count) { Get-ClassicMark $log.handle.Entries.get_Item($position) }
}

$readers += @{
    Open = { param($log)
        # A new object each time: an old one serves cached records of a log since cleared.
        $log.handle = Get-EventLog -List | Where-Object { $_.Log -eq $log.name }
        if (-not $log.handle) { throw "There is no log named $($log.name)." }
        $newest = Get-ClassicEnd $log -Newest
        "$($newest.record)/$($newest.stamp)"
    }
    Oldest = { param($log) Get-ClassicEnd $log }
    Newest = { param($log) Get-ClassicEnd $log -Newest }
    At = { param($log, $record)
        $position = $record - (Get-ClassicEnd $log).record
        if ($position -lt 0 -or $position -ge $log.handle.Entries.get_Count()) { return }
        $entry = $log.handle.Entries.get_Item($position)
        if ($entry.Index -ne $record) { throw 'The log is being overwritten faster than it is read.' }
        Get-ClassicMark $entry
    }
    Read = { param($log, $page, $first, $last)
        $entries = $log.handle.Entries
        $oldest = (Get-ClassicEnd $log).record
        $deadline = $watch.Elapsed.TotalSeconds + $pageSeconds
        $reached = $null
        $wanted = @{}
        $levels = @{ 1 = 2; 2 = 3 }
        for ($record = $first; $record -le $last; $record++) {
            $entry = $entries.get_Item($record - $oldest)
            if ($entry.Index -ne $record) {
                # Positions shift whenever a full log drops its oldest records.
                if ($record -eq $first) { throw 'The log is being overwritten faster than it is read.' }
                break
            }
            $id = $entry.InstanceId -band 0xFFFF
            $source = $entry.Source
            $kind = "$id $source"
            if ($null -eq $wanted[$kind]) { $wanted[$kind] = Test-Wanted $log $source $id }
            if ($wanted[$kind]) {
                $level = $levels[[int]$entry.EntryType]
                , @($record, $entry.TimeGenerated, $id, $level, '', $source, $entry.MachineName, $entry.Message, @($entry.ReplacementStrings))
            }
            $reached = $entry
            if ($page.full -or $watch.Elapsed.TotalSeconds -gt $deadline) { break }
        }
        if ($reached -and $record -le $last) { $page.stopped = Get-ClassicMark $reached }
    }
}
