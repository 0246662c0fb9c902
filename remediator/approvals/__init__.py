"""Approval requests, the votes on them, and the wording of their notices."""
