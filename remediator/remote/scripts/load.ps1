# PowerShell compiles a pipeline's own script for every call, but remembers what it compiles here.
if ($Request.TakeOver -and -not (& ([scriptblock]::Create($Request.TakeOver)) $Request.Shell)) { return 'Occupied' }
& ([scriptblock]::Create($Request.Wrapper)) $Request
