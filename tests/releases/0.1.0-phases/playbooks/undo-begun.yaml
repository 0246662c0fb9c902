name: undo-begun
steps:
- action: flag
  undo_after: 1s
  with:
    case: undo-begun
