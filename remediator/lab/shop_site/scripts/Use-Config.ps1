param([string]$Name)
$shop = "$env:LOCALAPPDATA\Shop"
Copy-Item "$shop\$Name.json" "$shop\staging.json"
Copy-Item "$shop\staging.json" "$shop\shop.json"
Add-Content "$shop\changes.txt" "use $Name"
"The shop will start with the $Name config."
