function Get-Answer {
    if ($Request.Requires) {
        $unmet = Get-Unmet $Request.Requires
        if ($unmet) { throw $unmet }
    }
    $run = Invoke-OwnScript
    if ($run.Failure) { throw $run.Failure }
    ConvertTo-Packed $run.Output
}
