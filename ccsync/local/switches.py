"""Empty files by which a command or a sync tells the hooks something."""

from __future__ import annotations

import os


def uninstalled(state_dir: str) -> str:
    """This file exists from `uninstall` until the next `init` or `autosync on`."""
    return os.path.join(state_dir, "uninstalled")


def last_foreign_push(state_dir: str) -> str:
    """This file is touched whenever a sync finds that another machine has pushed."""
    return os.path.join(state_dir, "cache", "last-foreign-push")


def login_awaited(state_dir: str) -> str:
    """This file exists from a login that needed a person until one runs a command or starts a session."""
    return os.path.join(state_dir, "cache", "login-awaited")
