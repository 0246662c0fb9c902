summary: >-
  1 if the node is usable, else 0. It is usable when Windows is not shutting down, its services have
  finished starting, and it has joined its cluster, if it has one.
parameters:
  patience:
    summary: How long after Windows started a service that is still starting or stopping counts.
    type: duration
    default: 10m
uses: [wmi, boot, cluster, membership, win32, win32-files.cs, win32-openers.cs, win32-processes.cs, win32-smb.cs]
