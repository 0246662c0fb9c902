Add-Content "$env:LOCALAPPDATA\changes.txt" 'remove staging'
