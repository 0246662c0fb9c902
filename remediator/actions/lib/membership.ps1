# Whether the node is in a failover cluster, which a DAG is too. Needs: wmi, cluster.

# Windows keeps the Cluster service disabled on a server that has the feature but is in no cluster.
function Test-ClusterMember {
    $service = Get-NodeWmi Win32_Service "Name='ClusSvc'"
    [bool]$service -and ($service.StartMode -ne 'Disabled' -or $service.State -ne 'Stopped')
}

# Each node's Name, State, Votes, and whether it is Active: a paused node takes no roles, but still votes.
function Get-ClusterMembers {
    foreach ($member in @(Get-ClusterWmi Node | Sort-Object Name)) {
        $state = $NodeStates["$($member.State)"]
        if (-not $state) { $state = 'in an unknown state' }
        # Before Windows 2012, a node may have no NodeWeight, and then has a vote.
        @{ Name = $member.Name; State = $state; Active = ('up', 'paused' -contains $state); Votes = [int]("$($member.NodeWeight)" -ne '0') }
    }
}
