# A path for what a script needs while it runs. Whatever a killed script left is removed here later.
function New-RunningPath([string]$Name) {
    $folder = [IO.Directory]::CreateDirectory((Get-OwnFolder 'running'))
    $oldest = [DateTime]::UtcNow.AddDays(-30)
    foreach ($left in $folder.GetFileSystemInfos()) {
        if ($left.LastWriteTimeUtc -lt $oldest) { Remove-RunningPath $left.FullName }
    }
    [IO.Path]::Combine($folder.FullName, $Name)
}

# Not Remove-Item, which in Windows PowerShell empties the folder that a link leads to.
function Remove-RunningPath([string]$Path) {
    try { if ([IO.Directory]::Exists($Path)) { [IO.Directory]::Delete($Path, $true) } else { [IO.File]::Delete($Path) } } catch { }
}
