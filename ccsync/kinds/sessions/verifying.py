"""Reading a whole vault, to find damage before a sync needs the damaged part."""

from __future__ import annotations

from collections.abc import Iterator

from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.sessions import stored
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.values.stored_values import StoredFiles
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text
from ccsync.vault.store import BLOB_LIMIT, Damaged, Snapshot

_FOLDERS_OF_RECORDS = ("machines", "project-map", "projects", "tombstones")
_TOOL_RECORDS = (StoredFiles.INDEX, "settings.template.json", "mcp-servers.template.json", "scopes.json")


def faults(vault: Snapshot) -> Iterator[Text]:
    """At most one for each session or record."""
    for session in stored.all_ids(vault):
        try:
            _read_session(StoredSession(vault, session))
        except ItemFailure as error:
            yield error.text
    for path in _records(vault):
        try:
            vault.json(path, BLOB_LIMIT)
        except ItemFailure as error:
            yield error.text


def _records(vault: Snapshot) -> Iterator[str]:
    for folder in _FOLDERS_OF_RECORDS:
        paths = (f"{folder}/{name}" for name, _ in vault.walk(folder))
        # A tombstone's other files are empty, and named after machines.
        yield from (path for path in paths if path.endswith("/_mark.json" if folder == "tombstones" else ".json"))
    yield from (f"tools/{name}" for name in _TOOL_RECORDS)
    yield from (
        f"memory/{space}/{name}" for space in vault.list("memory") for name in (StoredFiles.INDEX, ".index.json")
    )


def _read_session(session: StoredSession) -> None:
    if session.summary.turns and not session.log().last_part():
        raise Damaged(session.log().path, Text("it is missing"))
    for name in (TRANSCRIPT, *session.side_names()):
        if name in session.files:
            for _ in session.chunks(name):
                pass
        else:
            log = session.log(name)
            for part in log.parts_after(0):
                log.read(part)
