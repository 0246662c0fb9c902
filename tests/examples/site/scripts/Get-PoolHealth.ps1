param([Parameter(Mandatory)][string]$Pool)
Write-Host "Looking at $Pool."
[pscustomobject]@{ Pool = $Pool; MemoryMB = [int](Get-Content "$env:LOCALAPPDATA\memory.txt") }
