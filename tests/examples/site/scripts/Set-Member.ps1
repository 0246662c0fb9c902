param([string]$Server, [bool]$Enabled)
Add-Content "$env:LOCALAPPDATA\changes.txt" "$(if ($Enabled) { 'enable' } else { 'drain' }) $Server"
