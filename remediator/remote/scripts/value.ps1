# Output as plain data. It is whole or absent, because a list that was cut could mislead a later step.
function Get-Value($Items) {
    $budget = @{ Size = $Request.Value.Size; Until = (Get-Clock) + $Request.Value.Seconds }
    if (-not $Items.Count) { return @{ Value = $null } }
    try {
        if ($Items.Count -eq 1) { $value = ConvertTo-Data $Items[0] 0 $false $budget }
        else { $value = ConvertTo-Data $Items -1 $false $budget }
    } catch { return $null }
    if ($budget.Size -ge 0) { @{ Value = $value } }
}

# .NET objects lead to each other without end, so one that is inside another becomes its text.
function ConvertTo-Data($Item, [int]$Depth, [bool]$InObject, $Budget) {
    $Budget.Size -= 4
    if ($null -eq $Item -or $Item -is [DBNull]) { return $null }
    if ($Item -is [bool] -or $Item -is [datetime]) { return $Item }
    $number = $Item -is [decimal] -or ($Item -is [ValueType] -and $Item.GetType().IsPrimitive -and $Item -isnot [char])
    $text = $number -or $Item -is [string] -or $Item -is [enum] -or $Item -is [char] -or $Item -is [guid] -or $Item -is [version] -or
        $Item -is [System.Uri] -or $Item -is [Net.IPAddress] -or $Depth -ge $Request.Value.Depth
    if (-not $text) {
        if ($Budget.Size -lt 0 -or (Get-Clock) -gt $Budget.Until) { throw 'The value is too large.' }
        $Depth++
        $map = @{}
        if ($Item -is [Collections.IDictionary]) {
            foreach ($entry in $Item.GetEnumerator()) {
                $map[(Get-DataKey $entry.Key $Budget)] = ConvertTo-Data $entry.Value $Depth $InObject $Budget
            }
            return $map
        }
        if ($Item -is [Collections.IList] -or ($Item -is [Collections.IEnumerable] -and $Item -isnot [Xml.XmlNode] -and -not $InObject)) {
            $list = New-Object Collections.ArrayList
            foreach ($each in $Item) {
                if ($Budget.Size -lt 0) { throw 'The value is too large.' }
                $null = $list.Add((ConvertTo-Data $each $Depth $InObject $Budget))
            }
            return , $list
        }
        $custom = $Item -is [Management.Automation.PSCustomObject]
        if ($custom -or -not $InObject) {
            foreach ($member in $Item.PSObject.Members) {
                if ($member -isnot [Management.Automation.PSPropertyInfo]) { continue }
                try { $each = $member.Value } catch { $each = $null }
                $map[(Get-DataKey $member.Name $Budget)] = ConvertTo-Data $each $Depth ($InObject -or -not $custom) $Budget
            }
            return $map
        }
    }
    try { $said = "$Item" } catch { $said = $Item.PSObject.TypeNames[0] }
    $Budget.Size -= $said.Length
    # JSON has no NaN and no infinity, and a secret may be made of digits.
    if ($number -and $said -match '\d' -and -not ($Secrets.Count -and (Hide-Secrets $said) -cne $said)) { $Item } else { $said }
}

function Get-DataKey([string]$Name, $Budget) {
    $Budget.Size -= $Name.Length
    if ($Secrets.Count) { Hide-Secrets $Name } else { $Name }
}
