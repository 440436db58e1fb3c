"""Conversations: what each side lacks, and how to carry it over without losing or hiding a turn."""
