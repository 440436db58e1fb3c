"""Whether a place that a session has touched holds something that is ignored."""

from __future__ import annotations

import fnmatch
import re

from ccsync.claude import slugs
from ccsync.claude.touches import Touch
from ccsync.kinds.context import Context
from ccsync.rules import paths

_COPIES_AT_TOP = ("history.jsonl", "ccsync-private.json")
"""These files of Claude Code's folder have something of every project and session."""


class PrivatePlaces:
    def __init__(self, context: Context, session: str) -> None:
        self._context, self._machine, self._privacy, self._session = context, context.machine, context.privacy, session

    def place_touched(self, path: str, touch: Touch, directory: str) -> str:
        """Empty if there is none. `path` is the touch as seen from the session's `directory`."""
        machine = self._machine
        if (inside := paths.relative(machine.os, machine.claude_dir, path)) and self._is_private_record(inside):
            return path
        if not self._privacy.limits_projects:
            return ""
        if self._context.projects.keeps_here(path, is_guess=touch.is_guess):
            return path
        if touch.is_found and not (paths.is_absolute(machine.os, touch.path) or machine.has_file(path)):
            # The search may have followed a `cd ..`.
            above = (paths.join(machine.os, each, touch.path) for each in paths.ancestors(machine.os, directory))
            found = (paths.without_dots(machine.os, each) for each in above if machine.has_file(each))
            return next((each for each in found if self._context.projects.keeps_here(each)), "")
        return self._matched_by(path) if touch.is_guess and re.search(r"[*?]", path) else ""

    def _matched_by(self, pattern: str) -> str:
        """The ignored folder that a shell's pattern reaches into."""
        os_name = self._machine.os
        wanted, roots = paths.parts(os_name, pattern), self._roots()
        reached = (root for root in roots if len(wanted) > len(paths.parts(os_name, root)))
        return next((root for root in reached if all(map(fnmatch.fnmatch, paths.parts(os_name, root), wanted))), "")

    def _roots(self) -> list[str]:
        return [root for entry in self._privacy.projects.values() for root in entry.get("paths", ())]

    def _is_private_record(self, inside: str) -> bool:
        """Claude Code's folder has the conversations and the memory of what is ignored."""
        privacy, parts = self._privacy, inside.split("/")
        if inside in _COPIES_AT_TOP or (parts[0] == "projects" and parts[2:] and not parts[1].strip("*")):
            return bool(privacy.sessions or privacy.limits_projects)
        if any(part.removesuffix(".jsonl") in privacy.sessions.keys() - {self._session} for part in parts[1:3]):
            return True
        return (
            parts[0] == "projects" and bool(parts[1:]) and privacy.limits_projects and self._is_ignored_slug(parts[1])
        )

    def _is_ignored_slug(self, slug: str) -> bool:
        """The name alone cannot tell `clients/api` from `clients-api`, so a transcript is asked where there is one."""
        machine = self._machine
        launched = (machine.claude.launch_directory(machine.os, copy) for copy in machine.claude.copies(slug))
        if directory := next(filter(None, launched), None):
            return self._context.projects.keeps_here(directory)
        return any(f"{slug}-".startswith(slugs.of(root) + "-") for root in self._roots())
