# PowerShell compiles a pipeline's own script for every call, but remembers what it compiles here.
# A wrapper's text comes only with the first job that needs it in this process.
if ($Request.TakeOver -and -not (& ([scriptblock]::Create($Request.TakeOver)) $Request.Shell $Request.ProbeWait)) { return 'Occupied' }
if ($Request.Wrapper) { [AppDomain]::CurrentDomain.SetData($Request.WrapperName, $Request.Wrapper) }
& ([scriptblock]::Create([AppDomain]::CurrentDomain.GetData($Request.WrapperName))) $Request
