"""`doctor` and `update`."""

from __future__ import annotations

from argparse import Namespace

from ccsync import __version__
from ccsync.commands import doctor_checks, terminal
from ccsync.commands.transfer import workspace
from ccsync.install import update as updating
from ccsync.local.machine import Machine
from ccsync.rules import names
from ccsync.support.text import Text

_LEVELS = {
    doctor_checks.OK: (Text("ok"), terminal.GREEN),
    doctor_checks.WARNING: (Text("warning"), terminal.YELLOW),
    doctor_checks.ERROR: (Text("error"), terminal.RED),
    doctor_checks.SKIPPED: (Text("skipped"), terminal.PLAIN),
}


def doctor(options: Namespace) -> int:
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


def update(options: Namespace) -> int:
    here = workspace()
    # The file that this runs from may be replaced now, so nothing of ccsync can be imported afterwards.
    before, after, remarks = updating.from_vault(here)
    for remark in remarks:
        terminal.complain(remark)
    if before == after:
        terminal.say(Text("ccsync {version} is installed, and the vault has none newer.", version=before))
    else:
        terminal.say(Text("Updated ccsync from {before} to {after}.", before=before, after=after))
    other = updating.other_copy(here.machine)
    if other and names.version_order(__version__) < names.version_order(after):
        advice = Text(
            "Hooks and slash commands run {after}. The command that you ran is a pip install, checkout or other copy "
            "in {path}, and is still {mine}. Upgrade it the way you installed it.",
            after=after,
            path=other,
            mine=__version__,
        )
        terminal.say(advice)
    return 0


def refresh(options: Namespace) -> int:
    """Every earlier release's `update` runs this, holding the lock, so the command must stay."""
    for path in updating.refresh(Machine.current()):
        terminal.complain(Text("{path} is your own file, so that slash command was not installed.", path=path))
    return 0
