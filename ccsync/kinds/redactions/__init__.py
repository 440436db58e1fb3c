"""Values that must be gone from every machine, as a kind of data."""
