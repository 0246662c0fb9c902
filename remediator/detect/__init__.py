"""Decides from events and samples when a trigger matches or a fix has worked. No I/O, no clock."""
