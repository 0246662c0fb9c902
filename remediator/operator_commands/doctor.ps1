# What `remediate doctor` asks of a node. It only reads. Runs after lib/wmi.ps1 and lib/exchange.ps1.

$facts = @{ powershell = "$($PSVersionTable.PSVersion)" }
try {
    $system = Get-NodeWmi Win32_OperatingSystem
    $facts.windows = "$("$($system.Caption)".Trim()) $($system.Version)"
    $facts.clustered = [bool](Get-NodeWmi Win32_Service "Name='ClusSvc' AND State='Running'")
} catch { $facts.windows_error = "$_" }

# After a refusal, asking again could lock the second hop's account.
if (-not $facts.windows_error) {
    try { $facts.exchange = Get-ExchangeGeneration } catch { $facts.exchange_error = "$_" }
}

if (-not $Node.Via) {
    # Only the SIDs read the same in every language.
    try { $facts.sids = @([regex]::Matches("$(whoami.exe /groups /fo csv)", 'S-1-[\d-]+') | ForEach-Object { $_.Value }) }
    catch { $facts.sids_error = "$_" }
}
$facts
