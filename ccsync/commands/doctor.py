"""`doctor`."""

from __future__ import annotations

from ccsync.commands import doctor_checks, terminal
from ccsync.commands.table import JSON, Options, command
from ccsync.support.text import Text

_LEVELS = {
    doctor_checks.OK: (Text("ok"), terminal.GREEN),
    doctor_checks.WARNING: (Text("warning"), terminal.YELLOW),
    doctor_checks.ERROR: (Text("error"), terminal.RED),
    doctor_checks.SKIPPED: (Text("skipped"), terminal.PLAIN),
}


@command("doctor", Text("check this machine and the vault, and say how to fix them"), JSON)
def doctor(options: Options) -> int:
    found = []
    for finding in doctor_checks.findings():
        found.append(finding)
        if not options.json:
            terminal.verdict(
                *_LEVELS[finding.level], finding.check, finding.text, [word for word, _ in _LEVELS.values()]
            )
    if options.json:
        terminal.show_json([{"check": each.check, "level": each.level.value, "message": each.text} for each in found])
    return int(any(each.level == doctor_checks.ERROR for each in found))
