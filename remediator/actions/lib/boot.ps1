# When Windows started. Needs: wmi.

# Whole seconds since 1970, from WMI's yyyymmddHHMMSS.mmmmmm and an offset from UTC in minutes.
function ConvertFrom-WmiTime([string]$Text) {
    if ($Text -notmatch '^(\d{14})\.\d{6}([+-]\d{3})$') { throw "Cannot read the time '$Text' that WMI gave." }
    $local = [DateTime]::ParseExact($Matches[1], 'yyyyMMddHHmmss', [Globalization.CultureInfo]::InvariantCulture)
    [long]($local - [DateTime]'1970-01-01').TotalSeconds - 60 * [int]$Matches[2]
}

# Boot and Now, both by the node's clock, and Since, which is Boot for people.
function Get-BootTimes {
    $system = Get-NodeWmi Win32_OperatingSystem
    $boot = ConvertFrom-WmiTime $system.LastBootUpTime
    @{ Boot = $boot; Now = (ConvertFrom-WmiTime $system.LocalDateTime); Since = ([DateTime]'1970-01-01').AddSeconds($boot).ToString('s') + 'Z' }
}
