summary: Runs your own script, from a file or written in the playbook. An error or a bad exit code fails the step.
risk: high
runs_on: gateway
parameters:
  script:
    summary: The PowerShell. It is never a template. Give either this or `file`.
  file:
    summary: A `.ps1` file to run unchanged. Its path is relative to the playbook, or else to the site.
  include:
    summary: The files and folders that `file` needs beside it on the node.
    type: list
  parameters:
    summary: Values for the script's `param` block, by name.
    type: map
  ok_exit_codes:
    summary: The exit codes that mean success. If it is left out, only 0 does.
    type: list
  ignore_errors:
    summary: With `true`, an error that does not end the script does not fail the step.
    type: boolean
  runs_on:
    summary: "`gateway` lets the script run on a `via` node's gateway, which is otherwise refused."
    default: node
