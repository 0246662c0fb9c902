# What log.ps1 has written so far, after the lines that the controller has.
function Get-Answer {
    $path = [IO.Path]::Combine((Get-OwnFolder 'running'), $Request.Name)
    if (-not [IO.File]::Exists($path)) { return '[]' }
    $file = [IO.File]::Open($path, 'Open', 'Read', 'ReadWrite, Delete')
    try { $lines = (New-Object IO.StreamReader $file).ReadToEnd().Split("`n") } finally { $file.Close() }
    # A line is whole only once it has its line feed.
    if ($lines.Length - 1 -le $Request.Skip) { return '[]' }
    '[' + ($lines[$Request.Skip..($lines.Length - 2)] -join ',') + ']'
}
