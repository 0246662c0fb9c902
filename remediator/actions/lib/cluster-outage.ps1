# Whether a cluster can do without this node for a while. Needs: wmi, cluster, membership, exchange.

$WitnessShares = 'File Share Witness', 'Cloud Witness'
$PlumbingTypes = $WitnessShares + ('Physical Disk', 'Majority Node Set', 'Local Quorum', 'Network Name', 'IP Address', 'IPv6 Address', 'IPv6 Tunnel Address')
# The core group, available storage, a shared volume and a storage pool. Windows moves them unnoticed.
$PlumbingGroupTypes = 1, 2, 4, 5

# Each reason that the node must stay up, with what to do. Throws if the cluster cannot be asked.
function Get-OutageCauses {
    $name = Get-NodeComputerName
    $members = @(Get-ClusterMembers)
    $resources = @(Get-ClusterResources)
    $others = @($members | Where-Object { $_.Name -ne $name })
    if (-not @($others | Where-Object { $_.State -eq 'up' }).Count) {
        if (-not $others.Count) { return "It is its cluster's only node. Reboot it by hand, when the cluster may be down." }
        return "No other node of its cluster is up: $(Format-MemberStates $others). Bring one up, or resume it, first."
    }
    $roles = @(Get-OnlineRoles $name $resources)
    if ($roles.Count) {
        "It owns cluster groups that are online: $($roles -join ', '). Move them to another node first, with cluster.move or by draining the node."
    }
    $databases = @(Get-MountedDatabases $name)
    if ($databases.Count) {
        "It has mounted databases: $($databases -join ', '). Move them first with cluster.move, and dismount any that has no other copy."
    }
    Get-QuorumLoss $members $others $resources
}

function Format-MemberStates($Members) {
    ($Members | ForEach-Object { "$($_.Name) is $($_.State)" }) -join ', '
}

# The groups on the node that serve clients, or are about to.
function Get-OnlineRoles([string]$Name, $Resources) {
    $owned = (Get-ClusterLinks NodeToActiveGroup GroupComponent PartComponent)[$Name]
    foreach ($group in @(Get-ClusterWmi ResourceGroup | Where-Object { $owned -contains $_.Name } | Sort-Object Name)) {
        $running = @($Resources | Where-Object { $_.Group -eq $group.Name -and 'offline', 'failed' -notcontains $_.State })
        if ($running.Count -and -not (Test-ClusterPlumbing $group $running)) { $group.Name }
    }
}

function Test-ClusterPlumbing($Group, $Running) {
    if ($Group.GroupType) { return $PlumbingGroupTypes -contains $Group.GroupType }
    # Before Windows 2012 a group has no type, and its name is in the language of the installation.
    $types = @($Running | ForEach-Object { $_.Type })
    if (@($Running | Where-Object { $_.Wmi.CoreResource }).Count) { return -not @($types | Where-Object { $PlumbingTypes -notcontains $_ }).Count }
    -not @($types | Where-Object { $_ -ne 'Physical Disk' }).Count
}

# A DAG's databases are not cluster resources, so only Exchange knows where they are.
function Get-MountedDatabases([string]$Name) {
    if (-not (Get-NodeWmi Win32_Service "Name='MSExchangeIS'")) { return }
    $generation = Get-ExchangeGeneration
    if ($generation -lt 2010) { return }
    Invoke-Exchange $generation Get-MailboxDatabaseCopyStatus @{ Server = $Name } |
        Where-Object { 'Mounted', 'Mounting', 'Dismounting' -contains "$($_.Status)" } | ForEach-Object { "$($_.DatabaseName)" } | Sort-Object
}

function Get-QuorumLoss($Members, $Others, $Resources) {
    $witnesses = @($Resources | Where-Object { $WitnessShares -contains $_.Type -or ($_.Type -eq 'Physical Disk' -and $_.Wmi.CoreResource) })
    $witnessVotes = [Math]::Min(1, $witnesses.Count)
    $witnessUp = [Math]::Min(1, @($witnesses | Where-Object { $_.Up }).Count)
    # On Windows 2003, whichever node has the quorum disk is the cluster.
    if ($witnessUp -and (Get-NodeWmi Win32_OperatingSystem).Version -like '5.*') { return }
    $all, $staying = 0, 0
    foreach ($member in $Members) { $all += $member.Votes }
    foreach ($member in $Others) { if ($member.Active) { $staying += $member.Votes } }
    # With dynamic quorum, a node that shuts down in good order gives up its vote.
    if ($staying -and $witnessUp -eq $witnessVotes -and (Get-ClusterWmi Cluster).DynamicQuorumEnabled) { return }
    $all, $staying = ($all + $witnessVotes), ($staying + $witnessUp)
    if (2 * $staying -gt $all) { return }
    $witness = 'it has no witness'
    if ($witnessVotes) { $witness = "its witness is $($witnesses[0].State)" }
    "Its cluster would lose quorum, with $staying of $all votes left: $(Format-MemberStates $Others), and $witness. Bring more voters online first."
}
