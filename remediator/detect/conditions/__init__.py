"""The kinds of condition: the YAML keys of each, and the check that evaluates it. No I/O or
clock."""
