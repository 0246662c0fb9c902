name: undo-due
steps:
- action: flag
  undo_after: 1s
  with:
    case: undo-due
