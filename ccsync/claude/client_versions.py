"""What Claude Code can do from which version on. Where that is not documented, it is the oldest that was run."""

from __future__ import annotations

from ccsync.rules.names import version_order

OLDEST = "2.0.76"
POINTERS = "2.1.138"
"""It resumes the branch that `last-prompt` names, and knows all of ccsync's hook events."""
HOOK_ARGUMENTS = "2.1.139"
PLUGINS = "2.1.157"
"""It loads a plugin that lies in the skills folder."""


def lacks(version: str, since: str) -> bool:
    """An unknown version is taken for a current one."""
    return bool(version_order(version)) and version_order(version) < version_order(since)
