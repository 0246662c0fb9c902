# PowerShell compiles a pipeline's own script for every call, but remembers what it compiles here.
& ([scriptblock]::Create($Request.Wrapper)) $Request
