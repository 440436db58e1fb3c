"""What a person sees and types: help, colour, tables and completion, on a real terminal."""

import contextlib
import os
import re
import select
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import transcripts

from ccsync.commands import parser, table

termios = pytest.importorskip("termios", reason="there are no pseudo-terminals here")
CCSYNC = [sys.executable, "-S", str(Path(__file__).resolve().parents[2] / "bin/ccsync")]


def environment(home, **variables):
    basics = {"PATH": os.environ["PATH"], "HOME": str(home), "TERM": "xterm", "GIT_CONFIG_NOSYSTEM": "1"}
    return {**basics, "PYTHONPYCACHEPREFIX": str(home.parent / "bytecode"), **variables}


def piped(home, *command):
    return subprocess.check_output(command, cwd=home, env=environment(home), stdin=subprocess.DEVNULL).decode()


def on_terminal(home, *command, columns=200, typed="", **variables):
    """`typed` is sent once the prompt `ready>` shows."""
    import fcntl
    import struct

    screen, device = os.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    streams, output = dict.fromkeys(("stdin", "stdout", "stderr"), device), b""
    process = subprocess.Popen(command, cwd=home, env=environment(home, **variables), start_new_session=True, **streams)
    os.close(device)
    with contextlib.suppress(OSError):
        while select.select([screen], [], [], 30)[0] and (news := os.read(screen, 4096)):
            output += news
            if typed and b"ready>" in output:
                os.write(screen, typed.encode())
                typed = ""
    process.kill()
    process.wait()
    os.close(screen)
    return output.decode().replace("\r\n", "\n")


def test_help_lists_each_command_once_and_fits(tmp_path):
    shown = on_terminal(tmp_path, *CCSYNC, "--help", columns=60, NO_COLOR="1")
    listed = re.findall(r"^  (\w+)  ", shown, re.M)
    assert sorted(listed) == sorted(table.commands().keys() - {"slash", "refresh"})
    assert re.search(r"^Syncing\n  push ", shown, re.M)
    assert max(map(len, shown.splitlines())) < 60
    assert re.search(r"--type request\|task\S+\s+a request or", piped(tmp_path, *CCSYNC, "chat", "send", "--help"))
    assert "ccsync bind shop" in piped(tmp_path, *CCSYNC, "bind", "--help")


def test_the_examples_parse():
    for name, command in table.commands().items():
        for example in command.examples:
            assert parser.build().parse_args(shlex.split(re.split(" -- | [<>] ", example)[0])).command == name


def test_tables_fit_and_only_ccsync_colours_them(tmp_path):
    home = tmp_path.resolve()
    titles = ["修复登录页面的错误" * 6, "a" + "ログイン로그인" * 9, "plain \x1b[31mred\x9b0m " * 4]
    for number, title in enumerate(titles):
        path = home / ".claude/projects" / transcripts.slug(home / "商店") / f"session-{number}.jsonl"
        (home / "商店").mkdir(exist_ok=True)
        transcripts.Client(path, home / "商店").turn(title)
    piped(home, *CCSYNC, "init", "--yes", "--no-hooks", "--id", "a")

    def cells(text):
        return len(text) + len(re.findall("[\u3040-\ud7a3]", text))

    for columns in (50, 79, 80):
        shown = on_terminal(home, *CCSYNC, "sessions", columns=columns, NO_COLOR="1")
        lines = [line.rpartition("\r")[2] for line in shown.rstrip("\n").split("\n")]
        assert "\x1b" not in shown
        assert len(lines) == 4
        assert columns - 4 <= max(map(cells, lines)) < columns
        assert len({cells(line.rpartition("  ")[0].rstrip()) for line in lines[1:]}) == 1
        assert len({cells(line[: line.index("商店")]) for line in lines[1:]}) == 1
    coloured = on_terminal(home, *CCSYNC, "sessions")
    assert re.findall("[\x1b\x9b].{3}", coloured) == ["\x1b[1m", "\x1b[0m"]
    assert "\x1b" not in on_terminal(home, *CCSYNC, "sessions", TERM="dumb")
    whole = piped(home, *CCSYNC, "sessions")
    assert titles[0] in whole
    assert "\x1b" not in whole


COMPLETED = {
    "doc": "doctor",
    "chat se": "send",
    "push --dr": "--dry-run",
    "push --project tools me": "memory",
    "chat send cc-1 --type ta": "task",
    "chat send --to join --thr": "--thread",
    "init --key so": "some-file",
    "push tools me": "me",
    "sla": "sla",
}


def script_for(shell, program, home):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed, so its completion is NOT tested")
    (home / "some-file").touch()
    (home / "script.ps1").write_text(piped(home, *CCSYNC, "completion", shell), "utf-8")
    return "./script.ps1"


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_tab_completes(shell, tmp_path):
    start = "autoload compinit; compinit -u -D\n" if shell == "zsh" else ""
    start += f'source {script_for(shell, shell, tmp_path)}\nccsync() {{ echo "${{@: -1}}" >>got; }}\nPS1="ready>"\n'
    (tmp_path / f".{shell}rc").write_text(start)
    typed = "".join(f"ccsync {line}\t\n" for line in COMPLETED) + "exit\n"
    shown = on_terminal(tmp_path, shell, *(["-d"] if shell == "zsh" else []), "-i", typed=typed)
    assert (tmp_path / "got").read_text().split() == list(COMPLETED.values()), shown


@pytest.mark.parametrize("shell", ["fish", "powershell"])
def test_the_shell_offers_completions(shell, tmp_path):
    if shell == "fish":
        command = ["fish", "-c", f"source {script_for(shell, 'fish', tmp_path)}"]
        ask = "; echo (complete -C 'ccsync {0}' | cut -f1)"
    else:
        command = ["env", "POWERSHELL_TELEMETRY_OPTOUT=1", "pwsh", "-c", f". {script_for(shell, 'pwsh', tmp_path)}"]
        ask = "; $l = 'ccsync {0}'; (TabExpansion2 $l $l.Length).CompletionMatches.CompletionText -join ' '"
    command[-1] += "".join(map(ask.format, COMPLETED))
    for (line, wanted), offered in zip(COMPLETED.items(), piped(tmp_path, *command).split("\n")):
        # Fish also offers what merely contains the letters.
        matches = [word for word in offered.replace("./", "").split() if word.startswith(line.split()[-1])]
        assert matches == ([] if line.endswith(wanted) else [wanted]), line


@pytest.mark.parametrize(
    ("typed", "value"),
    [("one\rtwo\rthree\r", "one\ntwo\nthree"), ("x" * 5000 + "\r", "x" * 5000), ("no\x15añb\x7f\x7fc\r", "ac")],
    ids=["several lines", "longer than a terminal's line", "corrected"],
)
def test_a_secret_is_read_whole_and_not_shown(tmp_path, typed, value):
    code = f"import sys; sys.path[0] = {str(Path(CCSYNC[-1]).parents[1])!r}; from ccsync.commands import terminal; "
    code += "print(ascii(terminal.ask_secret('ready>').strip()))"
    assert on_terminal(tmp_path, sys.executable, "-c", code, typed=typed).split() == ["ready>", ascii(value)]
