"""What has become of the last pull into a transcript: whether a client would show it, and whether one has."""

from __future__ import annotations

from functools import cached_property

from ccsync.claude import markers, records
from ccsync.claude.branch import Branch
from ccsync.claude.transcript import Transcript
from ccsync.local.open_session import Pull
from ccsync.support import files
from ccsync.support.files import Json


class LastPull:
    """It reads from the end of the file, and no further back than it must."""

    def __init__(self, path: str, session: str, pull: Pull) -> None:
        self._log, self._session, self._pull = Transcript(path, files.stamp(path)), session, pull
        self._end = [line.record for line in self._log.since_turn_before(self._log.size)]
        """The file's last turn, and all after it."""

    @property
    def is_newest(self) -> bool:
        """Whether the file's last turn is the pull's, and no other pull has begun since."""
        fences = (record.get("id") for record in self._end if record.get("type") == markers.FENCE)
        is_last_turn = bool(self._end) and records.uuid(self._end[0]) == self._pull.turn != ""
        return is_last_turn and all(fence == self._pull.fence for fence in list(fences)[-1:])

    @cached_property
    def _since_turn_before(self) -> list[Json]:
        """The records from the last turn before the fence on, or none if that fence is not in the file."""
        found, is_past_fence = [], False
        for _, _, record in self._log.lines_and_markers_before(self._log.size):
            found.append(record)
            if is_past_fence and records.is_turn(record):
                break
            is_past_fence = is_past_fence or (record.get("type"), record.get("id")) == (markers.FENCE, self._pull.fence)
        return found[::-1] if is_past_fence else []

    @property
    def is_passed(self) -> bool:
        """Whether a client has written a turn since, on whichever branch."""
        return not self.is_newest and self._pull.turn in map(records.uuid, self._since_turn_before)

    @property
    def is_shown(self) -> bool:
        return self.is_newest and Branch(self._end, is_excerpt=True).shows(self._pull.turn)

    def point_at_it(self) -> None:
        """A stale client may have pointed away from it."""
        self._log.add_own_lines(markers.kept_local(records.pointer_line(self._session, self._pull.turn)))

    def vouch(self, *, may_be_old_client: bool) -> None:
        """Notes in the transcript that the client which is starting has loaded the pull."""
        if any(record.get("type") == markers.LOADED for record in self._end[-1:]):
            return
        if not (may_be_old_client and self._has_later_rival()):
            self._log.add_own_lines(markers.loaded_line(self._session, self._pull.turn))

    def _has_later_rival(self) -> bool:
        """A client from before the pointers goes by the times of the records instead."""
        shown, time = Branch(self._end, is_excerpt=True).uuids(), records.moment(self._end[0])
        others = (each for each in self._since_turn_before[1:] if records.uuid(each) not in ("", *shown))
        return any(records.moment(record) > time for record in others)
