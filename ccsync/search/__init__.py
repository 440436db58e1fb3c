"""Finding a conversation by its words, and reading it."""
