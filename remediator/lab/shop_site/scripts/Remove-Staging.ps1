$shop = "$env:LOCALAPPDATA\Shop"
Get-ChildItem "$shop\staging*" | Remove-Item
Add-Content "$shop\changes.txt" 'remove staging'
'The staging copy is gone.'
