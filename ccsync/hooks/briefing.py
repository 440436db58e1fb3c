"""What the model and the user are told when a session starts."""

from __future__ import annotations

import contextlib
import os

from ccsync.hooks import catching_up, kept_briefing, requests
from ccsync.hooks.call import Call
from ccsync.hooks.surroundings import Surroundings
from ccsync.local.machine import Machine
from ccsync.projects import machines, sightings
from ccsync.projects.projects import Projects
from ccsync.support.errors import Excluded, Failure, explain
from ccsync.support.text import Text, as_data, duration, for_model, printable
from ccsync.sync.last_run import LastRun
from ccsync.sync.request import VAULT

_SHOWN = 3
_IGNORED = "This project is ignored: nothing of it leaves this machine."
_TIME_TO_ANSWER = 0.1


def after_pull(here: Surroundings, call: Call, request: str | None, began: float) -> tuple[str, str]:
    """Waits for the worker to serve `request`, within the budget. Returns the texts for the model and the user."""
    session, directory, is_compacting = call.session, call.directory, call.text("source") == "compact"
    try:
        machine = here.machine()
    except Failure as error:
        return "", printable(Text("ccsync: {error}", error=explain(error)))
    budget = machine.config["start-budget"] - _TIME_TO_ANSWER
    while request and _is_undecided(here, machine, request) and here.since(began) < budget:
        here.sleep(0.01)
    to_model = [
        f"ccsync: this machine is {machine.id} ({machine.os}). Conversations here may come from other machines."
    ]
    only_here = "local" if machine.is_ephemeral else machine.id
    to_model.append(
        f"Memory is shared between the machines, so give a fact that is true only here `scope: {only_here}` in its "
        f"frontmatter, or `scope: os:{machine.os}` if it is about this system."
    )
    made_in, may_be_kept = None, False
    if is_new := bool(directory) and call.text("source") == "startup":
        with contextlib.suppress(OSError, ValueError):
            made_in = kept_briefing.circumstances(here, directory)
    to_user = [] if is_compacting else _troubles(machine)
    try:
        with here.as_last_seen() as context:
            to_model += _whereabouts(context.projects, directory)
            to_user += sightings.elsewhere(machine, context.vault, session) if request else []
            if is_new:
                from ccsync.hooks import elsewhere

                line, of_files = elsewhere.newer_here(context, directory)
                to_user += filter(None, [line])
                to_model += ["".join(for_model(of_files))] if of_files else []
                is_served = request is None or not os.path.exists(request)
                may_be_kept = is_served and not sightings.is_another_in_use(machine, context.vault)
    except (Failure, OSError):
        pass  # The worker meets the same trouble, and reports it.
    shown = [printable(Text("ccsync: {error}", error=text)) for text in to_user]
    # After a compaction there is no request, and no newer turn can be caught up with any more.
    if session and request and (alert := catching_up.alert(here, session)):
        shown.append(alert.text)
    briefing = "\n".join(map(printable, to_model))
    # That nothing leaves is a promise, so it is never repeated unchecked.
    if made_in and may_be_kept and not shown and _IGNORED not in to_model:
        with contextlib.suppress(OSError):
            kept_briefing.keep(here, directory, briefing, made_in)
    return briefing, "\n".join(shown)


def _is_undecided(here: Surroundings, machine: Machine, request: str) -> bool:
    """Whether a failed push still fails shows only when the worker has tried it again, after the pull."""
    if os.path.exists(request):
        return True
    failed = (each for each in LastRun(machine).problems() if each.sending and each.notice.item == VAULT)
    return bool(requests.waiting(here)) and not os.path.exists(requests.pausing(here)) and any(failed)


def _troubles(machine: Machine) -> list[Text]:
    last_run = LastRun(machine)
    lines = []
    for each in last_run.problems():
        # A laptop that is opened offline after a week has only just failed.
        since = (each.notice.item == VAULT and last_run.last_success()) or each.since
        age = duration(machine.now() - since)
        lines.append(Text("not synced for {time}: {notice}", time=age, notice=each.notice.sentence()))
    news = [notice.sentence() for notice in last_run.take_news(max(0, _SHOWN - len(lines)))]
    if more := len(lines[_SHOWN:]) + len(last_run.standing) - len(last_run.problems()):
        return [*lines[:_SHOWN], *news, Text("{count} more: see `ccsync status`.", count=more)]
    return lines + news


def _whereabouts(projects: Projects, directory: str) -> list[str]:
    if not directory:
        return []
    try:
        place = projects.place_of(directory)
    except Excluded:
        return [_IGNORED]
    lines = [f"The project is {place.key}, at {place.root}."]
    if not projects.checkouts(place.key):
        lines.append("That folder only stands in for it: its files are not here. /sync-bind ties it to a checkout.")
    if projects.machine.config["history-paths"] == "keep":
        for other in machines.known(projects.vault):
            listed = machines.checkouts(projects.vault, other)
            pairs = [(root, place.root) for key in projects.aliases(place.key) for root in listed.get(key, ())]
            differing = [
                f"{as_data(there)} is {here}" for there, here in (*pairs, (other.home, projects.home)) if there != here
            ]
            if differing and other.id != projects.machine.id:
                lines.append(f"Earlier messages may use the paths of {other.id}. Here, {'; '.join(differing)}.")
    return lines[:12]
