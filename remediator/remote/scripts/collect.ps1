function Test-Link($File) { [bool]($File.Attributes -band [IO.FileAttributes]::ReparsePoint) }

# The newest files of one folder whose names fit the pattern, and how many more there are.
function Get-Listing {
    $folder = Get-Item -LiteralPath $Request.Folder -Force
    if ($folder -isnot [IO.DirectoryInfo]) { throw "$($Request.Folder) is not a folder on a disk." }
    # Not the pattern of GetFiles, which also matches short names, so that *.log would find a.log1.
    $found = @($folder.GetFiles() | Where-Object { $_.Name -match $Request.Pattern } | Sort-Object LastWriteTimeUtc, Name -Descending)
    $files = @(foreach ($file in @($found | Select-Object -First $Request.Most)) { @{ path = $file.FullName; link = Test-Link $file } })
    @{ files = $files; more = $found.Count - $files.Count }
}

# One piece of a file. The first piece begins where at most `Most` bytes are left.
function Get-Piece {
    if (Test-Link (New-Object IO.FileInfo $Request.Path)) { throw 'It is a link, or is no longer there.' }
    # A service keeps its log open for writing, and may rename it meanwhile.
    $file = [IO.File]::Open($Request.Path, 'Open', 'Read', 'ReadWrite, Delete')
    try {
        $size = $file.Length
        $from = $Request.From
        if ($null -eq $from) { $from = [Math]::Max([long]0, [long]($size - $Request.Most)) }
        $file.Position = $from
        $Call.Bytes = (New-Object IO.BinaryReader $file).ReadBytes($Request.Count)
        @{ size = $size; from = $from }
    } finally {
        $file.Close()
    }
}

function Get-Answer {
    try { if ($Request.Path) { ConvertTo-Packed (Get-Piece) } else { ConvertTo-Packed (Get-Listing) } }
    catch { throw $_.Exception.GetBaseException().Message }
}
