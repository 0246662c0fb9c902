# A step's log. It is returned with the result, and until then the controller reads it from a file.
# It is not sent as it grows, because WinRM would hold up the change if the controller had died.
function New-Log {
    @{ Lines = New-Object Collections.ArrayList; Last = New-Object Collections.Queue; Size = 0; Dropped = 0; Begun = ''; File = $null; Path = $null }
}

# Write-Host -NoNewline makes a line from pieces.
function Add-LogText($Log, [string]$Stream, [string]$Text, [bool]$GoesOn) {
    if ($Stream -eq 'host') { $Text = $Log.Begun + $Text } elseif ($Log.Begun) { Add-LogLine $Log 'host' $Log.Begun }
    $Log.Begun = ''
    if ($GoesOn -and $Text.Length -le $Request.Log.LongestLine) { $Log.Begun = $Text } else { Add-LogLine $Log $Stream $Text }
}

function Add-LogLine($Log, [string]$Stream, [string]$Text) {
    $limits = $Request.Log
    if ($Secrets.Count) { $Text = Hide-Secrets $Text }
    if ($Text.Length -gt $limits.LongestLine) { $Text = $Text.Substring(0, $limits.LongestLine) + ' [cut]' }
    if ($Log.Lines.Count -ge $limits.FirstLines -or $Log.Size -ge $limits.FirstSize) {
        $Log.Last.Enqueue(@($Stream, $Text))
        if ($Log.Last.Count -gt $limits.LastLines) { $null = $Log.Last.Dequeue(); $Log.Dropped++ }
        return
    }
    $null = $Log.Lines.Add(@($Stream, $Text))
    $Log.Size += $Text.Length
    # A full disk must not fail the step, which may be the one that frees it.
    try {
        if ($Log.Lines.Count -eq 1 -and $limits.Name) {
            $Log.Path = New-RunningPath $limits.Name
            $Log.File = [IO.File]::Open($Log.Path, 'Create', 'Write', 'ReadWrite')
        }
        if ($Log.File) { Add-Line $Log.File (ConvertTo-Packed @($Stream, $Text)) }
    } catch { Close-LogFile $Log }
}

function Close-LogFile($Log) {
    try { if ($Log.File) { $Log.File.Close() } } catch { }
    $Log.File = $null
    if ($Log.Path) { Remove-RunningPath $Log.Path }
}

function Get-LogLines($Log) {
    if ($Log.Begun) { Add-LogLine $Log 'host' $Log.Begun }
    if ($Log.Dropped) { $null = $Log.Lines.Add(@('cut', "$($Log.Dropped) lines are left out here.")) }
    $Log.Lines.AddRange($Log.Last)
    , $Log.Lines
}
