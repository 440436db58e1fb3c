"""The user's set-up: skills and other files, settings, plugins and MCP servers."""
