summary: >-
  Ends the processes of one program at once, without letting them save. It never ends a process that
  Windows needs, that hosts a service, or that hosts a remote PowerShell session.
parameters:
  name: {summary: "The program's name, with or without `.exe`. It is never a wildcard pattern.", required: true}
  id: {summary: Only the process with this ID., type: number}
  user: {summary: 'Only the processes of this account, as `DOMAIN\name` or `name`.'}
  max:
    summary: The most processes to end, from 1 to 100. If more match, none is ended.
    type: number
    default: 5
uses: [win32, win32-files.cs, win32-openers.cs, win32-processes.cs, win32-smb.cs]
risk: high
timeout: 1h
