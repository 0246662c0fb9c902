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

$global:LabEventMethods = @{
    Nothing = [psscriptmethod]::new('Dispose', {})
    GetLogInformation = [psscriptmethod]::new('GetLogInformation', {
        param([string]$name, [ValidateSet('LogName')]$pathType)
        $found = Invoke-LabEventLog events.extent @{ name = $name }
        [pscustomobject]@{ OldestRecordNumber = $found.count ? $found.oldest : $null; RecordCount = $found.count }
    })
    Close = [psscriptmethod]::new('Dispose', { Invoke-Lab events.close @{ handle = $this.Handle } })
    FormatDescription = [psscriptmethod]::new('FormatDescription', {
        $this.Text ?? $(throw [IO.IOException]::new('The description string for parameter reference (%1) could not be found'))
    })
    # EventData names a value with an attribute, and UserData with an element of the provider's own.
    # Exchange's own channels put their fields under UserData.
    ToXml = [psscriptmethod]::new('ToXml', {
        $at = 0
        $fields = -join @(foreach ($property in $this.Properties) {
                $name, $text = $this.Names[$at++], [Security.SecurityElement]::Escape($property.Value)
                if (-not $name) { "<Data>$text</Data>" }
                elseif ($this.UserData) { "<$name>$text</$name>" }
                else { "<Data Name='$name'>$text</Data>" }
            })
        $data = $this.UserData -or $this.ProviderName -like 'Microsoft-Exchange-*' ? "<UserData><EventXML xmlns='myNs'>$fields</EventXML></UserData>" : "<EventData>$fields</EventData>"
        "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System><Provider Name='$($this.ProviderName)'/><EventID>$($this.Id)</EventID></System>$data</Event>"
    })
    # It fetches a batch at a time, and cannot be read again once it has given its end.
    ReadEvent = [psscriptmethod]::new('ReadEvent', {
        if ($this.Ended) { throw [InvalidOperationException]::new() }
        if ($this.At -ge $this.Batch.Count) {
            $this.Batch = @(Invoke-LabEventLog events.next @{ handle = $this.Handle; count = $this.BatchSize })
            $this.At = 0
            if (-not $this.Batch) { $this.Ended = $true; return $null }
        }
        $row = $this.Batch[$this.At++]
        $record = [pscustomobject]@{
            RecordId = [long]$row.record; Id = [int]$row.id; Level = [byte]$row.level; ProviderName = $row.source
            MachineName = "$($row.computer.ToLower()).lab.example"; Text = $row.message
            Names = @($row.names); UserData = $row.user_data
            TimeCreated = [DateTimeOffset]::FromUnixTimeMilliseconds($row.time).LocalDateTime
            Properties = @(foreach ($value in $row.params) { [pscustomobject]@{ Value = $value } })
        }
        $record.PSObject.Methods.Add($LabEventMethods.FormatDescription)
        $record.PSObject.Methods.Add($LabEventMethods.ToXml)
        $record.PSObject.Methods.Add($LabEventMethods.Nothing)
        $record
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
    $reader = [pscustomobject]@{ Handle = $handle; BatchSize = 64; Batch = @(); At = 0; Ended = $false }
    $reader.PSObject.Methods.Add($LabEventMethods.ReadEvent)
    $reader.PSObject.Methods.Add($LabEventMethods.Close)
    $reader
}
