"""A local log and its vault copy, from a few records each."""

from helpers import transcripts
from helpers.memory_store import MemoryRemote, MemoryStore

from ccsync.claude.transcript import Transcript
from ccsync.kinds.sessions import stored
from ccsync.kinds.sessions.gap import Gap
from ccsync.support import files
from ccsync.vault.segments import Segment
from ccsync.vault.store import Draft, Snapshot


def prompt(name, parent=None):
    return {"type": "user", "uuid": name, "parentUuid": parent, "message": {"content": f"say {name}"}}


def answer(name, parent=None):
    return {"type": "assistant", "uuid": name, "parentUuid": parent}


def aside(name, parent=None):
    """A link of the chain that is no turn."""
    return {"type": "system", "uuid": name, "parentUuid": parent}


def pointer(leaf):
    return {"type": "last-prompt", "leafUuid": leaf}


def title(text):
    return {"type": "custom-title", "customTitle": text}


def log(text):
    """Capitals are turns, and `Ba` is the turn B, whose parent is a. `>B` is a pointer to B.

    `|B` is a fence for a pull up to B, and `!B` says that a client has loaded B.
    """

    def record(word):
        if word[0] == ">":
            return pointer(name(word[1:]))
        if word[0] in "|!":
            return {"type": "ccsync-fence" if word[0] == "|" else "ccsync-loaded", "turn": name(word[1:])}
        return (prompt if word[0].isupper() else aside)(name(word[0]), name(word[1:]) or None)

    return [record(word) for word in text.split()]


def name(letter):
    """Equal names are never one object, as when they are read from files."""
    return letter * 2


def encoded(records):
    return b"".join(record if isinstance(record, bytes) else transcripts.encode(record) for record in records)


def local_log(folder, records):
    path = folder / "s.jsonl"
    path.write_bytes(encoded(records))
    return Transcript(str(path), files.stamp(str(path)))


def stored_log(*parts):
    store, first = MemoryStore(MemoryRemote()), 1
    draft = Draft(store)
    for part in filter(None, parts):
        path = f"{stored.log_path('s', 'transcript')}/{stored.part_name(first, first + len(part) - 1)}"
        draft.put(path, Segment("m", "linux", "s", None, encoded(part)).encode())
        first += len(part)
    return stored.StoredLog(Snapshot(store, store.publish(None, draft.changes, "")), "s", "transcript")


def gap_between(folder, here, *parts, mark=None):
    return Gap(local_log(folder, here), stored_log(*parts), mark)
