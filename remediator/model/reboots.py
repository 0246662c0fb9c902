"""How a node's stored health tells a planned reboot from a fault."""

REBOOTING = "Rebooting: "
"""What the `trouble` of a node begins with while a run restarts it."""
