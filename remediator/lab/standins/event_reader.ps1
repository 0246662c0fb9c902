# System.Diagnostics.Eventing.Reader, after .NET Framework's reference source.

# Asks the model, and throws what .NET would.
function global:Invoke-LabEventLog([string]$Call, [hashtable]$Arguments = @{}) {
    try { Invoke-Lab $Call $Arguments } catch {
        $message = $_.Exception.Message
        throw $(switch ($_.FullyQualifiedErrorId) {
                PlatformNotSupportedException { [PlatformNotSupportedException]::new($message) }
                LogInfoUnavailable { [UnauthorizedAccessException]::new($message) }
                NoMatchingLogsFound { [IO.IOException]::new('The specified channel could not be found.') }
                default { [IO.IOException]::new($message) }
            })
    }
}

# Classes, which .NET fills from JSON, because an object that a script puts together costs more
# than all that Remediator does with an event.
class LabEventRecord {
    [long]$RecordId
    [int]$Id
    [byte]$Level
    [string]$ProviderName
    [string]$MachineName
    [datetime]$TimeCreated
    [Collections.Generic.KeyValuePair[string, string][]]$Properties
    hidden [string]$LabMessage
    hidden [string]$LabXml

    [string] FormatDescription() {
        if ($null -eq $this.LabMessage) { throw [IO.IOException]::new('The description string for parameter reference (%1) could not be found') }
        return $this.LabMessage
    }

    [string] ToXml() { return $this.LabXml }

    [void] Dispose() { }
}

class LabEventReply {
    [LabEventRecord[]]$value
    [string]$error
}

class LabEventReader {
    [int]$BatchSize = 64
    hidden [int]$Handle
    hidden [LabEventRecord[]]$Batch = @()
    hidden [int]$At
    hidden [bool]$Ended

    # It fetches a batch at a time, and cannot be read again once it has given its end.
    [LabEventRecord] ReadEvent() {
        if ($this.At -ge $this.Batch.Length) { $this.Fetch() }
        return $this.Batch[$this.At++]
    }

    hidden [void] Fetch() {
        if ($this.Ended) { throw [InvalidOperationException]::new() }
        [string]$json = Send-Lab events.next @{ handle = $this.Handle; count = $this.BatchSize }
        $reply = [Text.Json.JsonSerializer]::Deserialize($json, [LabEventReply], [Text.Json.JsonSerializerOptions]::Default)
        if ($reply.error) { throw [IO.IOException]::new($reply.error) }
        $this.Batch = $reply.value
        $this.At = 0
        $this.Ended = -not $this.Batch.Length
    }

    [void] Dispose() { Invoke-Lab events.close @{ handle = $this.Handle } }
}

$global:LabEventMethods = @{
    Nothing = [psscriptmethod]::new('Dispose', {})
    GetLogInformation = [psscriptmethod]::new('GetLogInformation', {
        param([string]$name, [ValidateSet('LogName')]$pathType)
        $found = Invoke-LabEventLog events.extent @{ name = $name }
        [pscustomobject]@{ OldestRecordNumber = $found.count ? $found.oldest : $null; RecordCount = $found.count }
    })
}

$LabTypes['System.Diagnostics.Eventing.Reader.EventLogSession'] = {
    Invoke-LabEventLog events.check_platform
    $session = [pscustomobject]@{}
    $session.PSObject.Methods.Add($LabEventMethods.GetLogInformation)
    $session.PSObject.Methods.Add($LabEventMethods.Nothing)
    $session
}

$LabTypes['System.Diagnostics.Eventing.Reader.EventLogQuery'] = {
    param([string]$path, [ValidateSet('LogName')]$pathType, [string]$query = '*')
    [pscustomobject]@{ Path = $path; Query = $query; ReverseDirection = $false }
}

$LabTypes['System.Diagnostics.Eventing.Reader.EventLogReader'] = {
    param($query)
    $handle = Invoke-LabEventLog events.open @{ name = $query.Path; xpath = $query.Query; oldest = -not $query.ReverseDirection }
    [LabEventReader]@{ Handle = $handle }
}
