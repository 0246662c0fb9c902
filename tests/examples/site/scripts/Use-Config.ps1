param([ValidateSet('old', 'new')][string]$Name)
Add-Content "$env:LOCALAPPDATA\changes.txt" "use $Name"
