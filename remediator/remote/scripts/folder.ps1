# Remediator's folder in the account's profile, where no ordinary user can write.
function Get-OwnFolder([string]$Name) {
    $base = $env:LOCALAPPDATA
    # Windows 2003 does not set the variable.
    if (-not $base) { $base = [Environment]::GetFolderPath('LocalApplicationData') }
    if (-not $base) { throw 'The account has no local application data folder.' }
    [IO.Path]::Combine([IO.Path]::Combine($base, 'Remediator'), $Name)
}
