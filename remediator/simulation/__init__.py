"""The engine and the monitor on a virtual clock, for `remediate test` and the campaign."""
