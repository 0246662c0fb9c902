"""Each kind of condition: its keys beside its check. Pure, with no I/O and no clock."""
