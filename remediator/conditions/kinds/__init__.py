"""A module for each kind of condition, named for its key in a playbook.

It has a class `Condition`, a `keys.Keys`, which makes a `Check`. Nothing else lists the kinds.
"""
