summary: A flag.
risk: low
undoable: true
parameters: {case: {}, up: {type: boolean, default: true}}
