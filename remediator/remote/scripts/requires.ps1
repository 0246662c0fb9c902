# Why the node cannot run the script, by its #Requires lines, or nothing if it can. No module is loaded.
# Newer than 2.0: Where a script has no syntax tree, #Requires takes only a version and snap-ins.
function Get-Unmet([string]$Text) {
    $errors = $null
    # Only these lines are parsed, since the rest may need the very version that they ask for.
    $lines = @(foreach ($token in [Management.Automation.PSParser]::Tokenize($Text, [ref]$errors)) {
            if ("$($token.Type)" -eq 'Comment' -and $token.Content -match '^#requires\s') { $token.Content }
        })
    $missing = @(
        foreach ($line in $lines) {
            if ($line -match '-PSSnapIn\s+[''"]?([\w.]+)') {
                $name = $Matches[1]
                $loaded = try { Get-PSSnapin -Name $name } catch { }
                if (-not $loaded) { "the snap-in $name, which a new session does not have" }
            } elseif ($line -match '-Version\s+[''"]?(\d+)(\.\d+)?') {
                $has = $PSVersionTable.PSVersion
                if ([version]"$($Matches[1])$($Matches[2]).0" -gt [version]"$($has.Major).$($has.Minor).0") {
                    "PowerShell $($Matches[1])$($Matches[2]) or later, and the node has $has"
                }
            }
        }
    )
    if (-not $missing.Count) {
        try { $tree = [scriptblock]::Create(@($lines -notmatch '-PSSnapIn') -join "`n").Ast } catch {
            return "The node's PowerShell cannot read the script's #Requires: $($_.Exception.GetBaseException().Message)"
        }
        if ($tree -and $tree.ScriptRequirements) { $missing = @(Get-Missing $tree.ScriptRequirements) }
    }
    if ($missing.Count) { "The script's #Requires is not met. It needs $($missing -join '; and ')." }
}

function Get-Missing($Needs) {
    $editions = $Needs.RequiredPSEditions
    if ($editions -and $editions -notcontains $PSVersionTable.PSEdition) { "the $editions edition of PowerShell" }
    if ($Needs.IsElevationRequired -and -not (Test-Elevated)) { 'an administrator, which the account is not' }
    foreach ($wanted in $Needs.RequiredModules) {
        # A module that is named by its path may be among the files that are sent with the script.
        if ($wanted.Name -match '[\\/]') { continue }
        $fitting = @(Get-Module -Name $wanted.Name) + @(Get-Module -Name $wanted.Name -ListAvailable) | Where-Object {
            (-not $wanted.Version -or $_.Version -ge $wanted.Version) -and
            (-not $wanted.RequiredVersion -or $_.Version -eq $wanted.RequiredVersion) -and
            (-not $wanted.MaximumVersion -or $_.Version -le [version]($wanted.MaximumVersion -replace '\*', '999999999')) -and
            (-not $wanted.Guid -or $_.Guid -eq $wanted.Guid)
        }
        if (-not $fitting) { "the module $wanted, which is not installed" }
    }
}

function Test-Elevated {
    # Off Windows, PowerShell itself takes this requirement as met.
    if ("$([Environment]::OSVersion.Platform)" -ne 'Win32NT') { return $true }
    $account = New-Object Security.Principal.WindowsPrincipal ([Security.Principal.WindowsIdentity]::GetCurrent())
    $account.IsInRole([Security.Principal.WindowsBuiltInRole]::Administrator)
}
