"""Fetches mail for shared channels. One process does so, and only while someone here is listening."""

from __future__ import annotations

import os
import time

from ccsync.chat import rules
from ccsync.chat.channel import MESSAGES, Channel, Participant
from ccsync.chat.service import Chat
from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.support import files, system

_BUSY, _IDLE, _RECENT = 5, 30, 600
_LOOK = 0.1


def _lock(machine: Machine) -> system.Lock:
    return system.Lock(machine.state("poller.lock"))


def _listened_to(machine: Machine) -> list[Channel]:
    sessions = machine.open_sessions()
    shared = (channel for channel in Channel.all(machine.state_dir) if channel.shared)
    return [channel for channel in shared if any(one.session in sessions for one in channel.present().values())]


def _pause(channels: list[Channel]) -> int:
    def is_busy(channel: Channel) -> bool:
        recent = time.time() - files.stamp(channel.path(MESSAGES))[1] / 1e9 < _RECENT
        return recent or rules.is_waiting(channel.history(), list(channel.present()))

    return _BUSY if any(map(is_busy, channels)) else _IDLE


def ensure(machine: Machine) -> None:
    lock = _lock(machine)
    if _listened_to(machine) and lock.acquire():
        lock.release()
        system.detach_call("ccsync.chat.poller", "poll", machine.state_dir)


def poll(state_dir: str) -> None:
    os.chdir(state_dir)
    machine = Machine(Config.required(state_dir))
    lock, last = _lock(machine), float("-inf")
    if not lock.acquire(0.1):
        return
    while channels := _listened_to(machine):
        since = time.monotonic() - last
        if since >= _BUSY and since >= _pause(channels):
            last = time.monotonic()
            Chat(machine).exchange()
        time.sleep(1)
    lock.release()
    ensure(machine)  # A session may have come just as this one was leaving.


def wait(chat: Chat, channel: Channel, one: Participant, seconds: float) -> int:
    """Returns how many messages are waiting that should wake `one`. It does the polling itself if nobody else does."""
    start, seen, shared = time.monotonic(), files.ABSENT, channel.shared
    lock, last = _lock(chat.machine), start
    while channel.exists:
        stamp = files.stamp(channel.path(MESSAGES))
        # Two messages within one tick of the disk's clock leave the same stamp.
        if stamp != seen or abs(time.time() - stamp[1] / 1e9) < 2:
            seen = stamp
            if count := sum(message.wakes for message in channel.unread(channel.participants()[one.name])):
                return count
        if time.monotonic() - start >= seconds:
            break
        if shared and time.monotonic() - last >= _BUSY:
            last = time.monotonic() + _pause([channel]) - _BUSY
            if lock.acquire():
                chat.exchange()
                lock.release()
        time.sleep(_LOOK)
    return 0
