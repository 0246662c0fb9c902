"""The parts of a simulated server. Each answers the PowerShell in `standins/`."""
