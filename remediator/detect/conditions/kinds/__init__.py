"""A module for each kind of condition, named for its key in a playbook.

Its class `Condition` declares the kind's keys and makes its `Check`. Nothing else lists the kinds.
"""
