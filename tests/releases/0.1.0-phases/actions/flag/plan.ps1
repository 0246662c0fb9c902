param($Case, $Up)
if ((Test-Path $env:SPOOL/$Case.flag) -eq $Up) { return @{ nothing = 'so' } }
$down = @{ action = 'flag'; parameters = @{ case = $Case; up = $false } }
@{ changes = @('Switch it.'); undo = @($down) }
