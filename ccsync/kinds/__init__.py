"""The kinds of data that travel. Each is one folder, and one line in `all_kinds.py`."""
