"""The types and small helpers that the other packages share."""
