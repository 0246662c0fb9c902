"""The lab's WinRM endpoint: HTTP, logons, and a real PowerShell for each shell."""
