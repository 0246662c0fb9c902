"""Runs scripts on nodes over PowerShell Remoting. No other package uses pypsrp."""
