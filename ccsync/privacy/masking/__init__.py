"""Finding secrets in text, and hiding them. Like `rules/`, it touches no disk."""
