"""The store on plain git."""
