"""Replays exported logs or stored history to show which incidents the playbooks would open."""
