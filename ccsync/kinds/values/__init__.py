"""Named values that sync three ways: files, settings, servers and facts all go through this one mechanism."""
