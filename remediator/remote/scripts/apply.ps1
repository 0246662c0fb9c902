function Get-Staleness($Plan) {
    if ($Plan.nothing) { return "There is no longer anything to do: $($Plan.nothing)" }
    if ($Plan.cannot) { return "It can no longer be done: $($Plan.cannot)" }
    $approved = $Request.Approved
    # A step may have raised the risk that was approved.
    $same = $approved.risks -contains $Plan.risk
    foreach ($key in 'changes', 'data', 'undo') {
        # Ordinal, and as the bytes that the controller was sent.
        $now = [Text.Encoding]::UTF8.GetString([Text.Encoding]::UTF8.GetBytes([string](ConvertTo-Packed $Plan[$key])))
        $same = $same -and $now.Equals([string](ConvertTo-Packed $approved[$key]))
    }
    if (-not $same) { "The plan has changed on the node. It is now: $($Plan.changes -join ' ')" }
}

function Invoke-Work {
    try { $plan = Read-Plan } catch {
        return @{ status = 'stale'; summary = "The plan could not be checked again: $($_.Exception.Message)" }
    }
    $staleness = Get-Staleness $plan
    if ($staleness) { return @{ status = 'stale'; summary = $staleness } }
    $answer = Get-Table 'apply' $plan
    if ($answer.failed) { $result = @{ status = 'failed'; summary = "$($answer.failed)" } }
    else { $result = @{ status = 'applied'; summary = "$($answer.summary)" } }
    if ($answer.Contains('value')) {
        $data = Get-Value (, $answer.value)
        if ($data) { $result.value = $data.Value } else { $result.summary += ' Its `value` is too large to be kept.' }
    }
    if ($answer.Contains('undo')) { $result.undo = Get-Calls $answer.undo }
    $result
}
