# The lab's version of the class around P/Invoke. The real one is tested under Wine.
class LabWin32 {
    static [pscredential]$Credential

    # From a gateway, a file of another server is reached over the network, with its second hop.
    static [object] AskOfFile([string]$Call, [hashtable]$Arguments) {
        return Invoke-Lab $Call $Arguments (Invoke-Lab files.server @{ path = $Arguments.path }) ([LabWin32]::Credential)
    }

    static [void] LogOn([string]$Domain, [string]$User, [securestring]$Password) {
        [LabWin32]::Credential = [pscredential]::new($Domain ? "$Domain\$User" : $User, $Password)
    }

    static [void] LogOff() { [LabWin32]::Credential = $null }

    static [int] TryOpen([string]$Path, [bool]$Write, [bool]$ShareWrite) {
        return [LabWin32]::AskOfFile('files.open', @{ path = $Path; write = $Write; share_write = $ShareWrite })
    }

    static [int] TryLock([string]$Path, [long]$From, [long]$Length) {
        return [LabWin32]::AskOfFile('files.lock', @{ path = $Path; start = $From; length = $Length })
    }

    static [long] Length([string]$Path) { return [IO.FileInfo]::new($Path).Length }

    static [object[]] AskRestartManager([string]$Path) {
        try { return @(Invoke-Lab files.openers @{ path = $Path; restart_manager = $true }) }
        catch { throw [DllNotFoundException]::new($_.Exception.Message) }
    }

    static [object] ScanHandles([string]$Path, [int]$Milliseconds) {
        return @{ Openers = @(Invoke-Lab files.openers @{ path = $Path; restart_manager = $false }); Missed = 0 }
    }

    static [object[]] Processes([string]$Server) {
        return @(Invoke-Lab processes.list @{} $Server ([LabWin32]::Credential) | Select-Object Id, Name)
    }

    static [long] StartTime([int]$Id) { return (Invoke-Lab processes.list | Where-Object Id -EQ $Id).Started }

    static [string] User([int]$Id) { return (Invoke-Lab processes.list | Where-Object Id -EQ $Id).User }

    static [bool] IsCritical([int]$Id) { return Invoke-Lab processes.critical @{ pid = $Id } }

    static [bool] IsShuttingDown() { return Invoke-Lab power.shutting_down }

    static [object[]] RunningServices() { return @(Invoke-Lab processes.services) }

    static [int[]] RecoveryActions([string]$Server, [string]$Name) {
        return @(Invoke-Lab services.recovery @{ name = $Name } $Server ([LabWin32]::Credential))
    }

    static [bool] EndProcess([int]$Id, [long]$Started, [int]$Milliseconds) {
        return Invoke-Lab processes.end @{ pid = $Id; started = $Started }
    }

    # FILE_INFO_3 does not say which computer.
    static [object[]] SmbOpens([string]$Server) {
        return @(Invoke-Lab smb.opens @{} $Server ([LabWin32]::Credential) |
                Select-Object Id, Path, User, Locks, @{ Name = 'Permissions'; Expression = { $_.Writes ? 3 : 1 } })
    }

    static [object[]] SmbSessions([string]$Server) {
        return @(Invoke-Lab smb.opens @{} $Server ([LabWin32]::Credential) | Group-Object User, Client | ForEach-Object {
                @{ Client = $_.Group[0].Client; User = $_.Group[0].User; Opens = $_.Count }
            })
    }

    static [void] CloseSmbOpen([string]$Server, [uint32]$Id) {
        Invoke-Lab smb.close @{ id = $Id } $Server ([LabWin32]::Credential)
    }
}
[psobject].Assembly.GetType('System.Management.Automation.TypeAccelerators')::Add('Remediator.Win32', [LabWin32])

# These ids need 64 bits, and Permissions is an access mask.
function global:Get-SmbOpenFile {
    [CmdletBinding()]
    param()
    foreach ($open in Invoke-Lab smb.opens) {
        [pscustomobject]@{
            FileId = [uint64](0x4000000000 + $open.Id); Path = $open.Path; Locks = [uint32]$open.Locks
            ClientUserName = "LAB\$($open.User)"; ClientComputerName = $open.Client
            Permissions = [uint32]($open.Writes ? 0x12019F : 0x120089)
        }
    }
}

function global:Close-SmbOpenFile {
    [CmdletBinding()]
    param([Parameter(Mandatory)][uint64]$FileId, [switch]$Force)
    if (-not $Force) { throw 'A command that prompts the user failed: the host does not support user interaction.' }
    Invoke-Lab smb.close @{ id = [long]$FileId - 0x4000000000 }
}
