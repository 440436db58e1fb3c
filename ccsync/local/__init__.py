"""This machine: its settings, its running clients, its backups and what it remembers."""
