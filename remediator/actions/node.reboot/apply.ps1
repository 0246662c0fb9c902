param([string]$Reason, [double]$Delay)

# Windows PowerShell does not escape an argument, so a quote or a last backslash would end this one early.
# Windows 2003 takes 127 characters.
$comment = "Remediator: $Reason" -replace '["\u201C-\u201E]', "'" -replace '\p{Cc}', ' '
$comment = $comment.Substring(0, [Math]::Min(127, $comment.Length)).TrimEnd('\')
$seconds = [int][Math]::Ceiling($Delay)

$ErrorActionPreference = 'Continue'
$global:LASTEXITCODE = $null
# The reason is "Application: Maintenance (Planned)".
$said = @(shutdown.exe /r /f /t $seconds /d p:4:1 /c $comment 2>&1 | ForEach-Object { "$_" }) -join ' '
$code = $global:LASTEXITCODE
if ($code -eq 0) { return @{ summary = "Windows has accepted the request, and restarts in $seconds seconds." } }
if (1115, 1190 -contains $code) { return @{ failed = "Someone else has already told $($Node.Name) to shut down, and that request was left as it is: $said" } }
@{ failed = "Windows refused to restart, with code ${code}: $said" }
