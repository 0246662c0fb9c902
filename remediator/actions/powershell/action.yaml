summary: Runs a script that is written in the playbook. An error or a non-zero exit code fails the step.
risk: high
runs_on: gateway
parameters:
  script:
    summary: The PowerShell. It is never a template.
    required: true
  parameters:
    summary: Values for the script's `param` block, by name.
    type: map
  runs_on:
    summary: "`gateway` lets the script run on a `via` node's gateway, which is otherwise refused."
    default: node
