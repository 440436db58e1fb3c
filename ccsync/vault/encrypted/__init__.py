"""The store that encrypts with age, on top of the one on git."""
