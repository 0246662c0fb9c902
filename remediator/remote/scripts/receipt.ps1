# A receipt is a file that is read and written only by whoever holds it exclusively. Empty, it is
# unclaimed. Its first line is the claim, and its second, once whole, is the result.
# Claiming by content, under the lock, stays atomic where a new file is locked a moment late.

function Get-ReceiptFolder {
    if ($Request.ReceiptDir) { return [Environment]::ExpandEnvironmentVariables($Request.ReceiptDir) }
    Get-OwnFolder 'receipts'
}

# Packed JSON has line feeds only inside its strings, where the escape means the same.
function Add-Line($File, [string]$Packed) {
    $bytes = [Text.Encoding]::UTF8.GetBytes($Packed.Replace("`n", '\n') + "`n")
    $File.Write($bytes, 0, $bytes.Length)
    $File.Flush()
}

# The whole file as one string: the controller knows the format of every release. It is not packed,
# because its secrets are hidden already, and hiding them again could damage it.
function Read-Receipt($File) {
    '"' + (New-Object IO.StreamReader $File).ReadToEnd().Replace('\', '\\').Replace('"', '\"') + '"'
}

function Remove-OldReceipts([string]$Folder) {
    $oldest = [DateTime]::UtcNow.AddSeconds(-$Request.KeepFor)
    foreach ($file in (New-Object IO.DirectoryInfo $Folder).GetFiles('*.receipt')) {
        if ($file.LastWriteTimeUtc -lt $oldest) { $file.Delete() }
    }
}

# The result of an operation whose receipt, if it has one, we have just claimed.
function Get-Result {
    if ($Request.Mode -eq 'void') { return ConvertTo-Packed @{ status = 'not_sent'; summary = 'It had not begun on the node, and now never will.' } }
    if ((Get-Clock) -gt $Request.Expires) { return ConvertTo-Packed @{ status = 'not_sent'; summary = 'It had expired when it reached the node.' } }
    try { ConvertTo-Packed (Invoke-Work) } catch { ConvertTo-Packed @{ status = 'failed'; summary = $_.Exception.Message } }
}

function Get-Refusal([string]$Status, $Cause) {
    ConvertTo-Packed @{ status = $Status; summary = "No receipt can be written: $($Cause.GetBaseException().Message)" }
}

# Mode is `apply`; `void`, which claims an unclaimed receipt for nothing; `look`; `bare`, with no receipt;
# or `warm_up`, whose receipt is removed again.
function Get-Answer {
    if ($Request.Mode -eq 'bare') { return Get-Result }
    $path = $null
    try {
        $folder = Get-ReceiptFolder
        $path = [IO.Path]::Combine([IO.Directory]::CreateDirectory($folder).FullName, $Request.Receipt)
        # Finds a held receipt first: an exception from inside New-Object can overflow Wine's stack.
        [IO.File]::Open($path, 'OpenOrCreate', 'ReadWrite', 'None').Close()
        # Unbuffered and written through: .NET 2.0 has no other way to flush to the disk.
        $file = New-Object IO.FileStream $path, ([IO.FileMode]::OpenOrCreate), ([IO.FileAccess]::ReadWrite), ([IO.FileShare]::None), 1, ([IO.FileOptions]::WriteThrough)
    } catch {
        if (-not [IO.File]::Exists($path)) { return Get-Refusal 'no_receipt' $_.Exception }
        if ($_.Exception.GetBaseException() -isnot [IO.IOException]) { return Get-Refusal 'unknown' $_.Exception }
        return ConvertTo-Packed @{ status = 'running'; summary = 'The node is still at work.' }
    }
    try {
        if ($file.Length) { return Read-Receipt $file }
        if ($Request.Mode -eq 'look') { return 'null' }
        try { Add-Line $file $Request.Claim } catch { return Get-Refusal 'no_receipt' $_.Exception }
        $result = Get-Result
        # The work is done whether or not these succeed, and the controller must hear of it.
        try {
            Add-Line $file $result
            if ($Request.KeepFor) { Remove-OldReceipts $folder }
        } catch { }
        $result
    } finally {
        try {
            $file.Close()
            if ($Request.Mode -eq 'warm_up') { [IO.File]::Delete($path) }
        } catch { }
    }
}
