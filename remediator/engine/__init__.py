"""Advances runs and incidents, one short transaction at a time."""
