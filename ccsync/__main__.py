"""The entry point of every way to start ccsync."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and sys.argv[2:3] not in (["-h"], ["--help"]):
        from ccsync.hooks import entry
        from ccsync.support import system

        entry.main("".join(sys.argv[2:3]), system.own_state_dir())
    from ccsync.support import startup

    startup.prepare()
    from ccsync.commands import main as command_line

    startup.leave(command_line.run(sys.argv[1:]))


if __name__ == "__main__":
    main()
