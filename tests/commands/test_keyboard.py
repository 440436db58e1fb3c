"""What a question for a secret leaves of the terminal's settings."""

import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("termios", reason="there are no pseudo-terminals here")

ON_ITS_OWN_TERMINAL = """
import os, signal, sys, termios, tty
from ccsync.commands import keyboard

_, device = os.openpty()
os.dup2(os.open(os.ttyname(device), os.O_RDWR), 0)
"""
INTERRUPTED = """
try:
    with keyboard.settings_kept():
        tty.setcbreak(0)
        raise KeyboardInterrupt
except KeyboardInterrupt:
    print(bool(termios.tcgetattr(0)[3] & termios.ECHO))
"""
IN_THE_BACKGROUND = """
if not (child := os.fork()):
    os.setpgid(0, 0)
    with keyboard.settings_kept():
        pass
    os._exit(0)
is_stopped = os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
if is_stopped:
    os.kill(child, signal.SIGKILL)
print(is_stopped)
"""


def printed_by(code):
    command, checkout = (
        [sys.executable, "-c", ON_ITS_OWN_TERMINAL + code + "sys.stdout.flush()"],
        Path(__file__).parents[2],
    )
    return subprocess.run(command, cwd=checkout, env={}, start_new_session=True, capture_output=True).stdout.strip()


def test_the_echo_is_back_after_an_interruption():
    assert printed_by(INTERRUPTED) == b"True"


def test_a_command_in_the_background_is_not_stopped():
    assert printed_by(IN_THE_BACKGROUND) == b"False"
