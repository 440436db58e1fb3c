"""Whole runs: setting a machine up, and applying what each kind of data plans."""
