"""`machines`."""

from __future__ import annotations

from functools import partial

from ccsync.commands import reporting
from ccsync.commands.reporting import workspace
from ccsync.commands.table import JSON, SESSIONS, Options, command, value
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Published, Send
from ccsync.privacy.policy import Outbox
from ccsync.projects import machines, sightings
from ccsync.rules import names
from ccsync.support.errors import WrongUsage
from ccsync.support.files import Json
from ccsync.support.notices import Item
from ccsync.support.text import Text, duration, timestamp
from ccsync.sync.request import Request
from ccsync.sync.workspace import Preview
from ccsync.vault.store import Snapshot


@command(
    "machines",
    Text("list the machines that use the vault"),
    value("--forget", "ID", Text("retire a machine that will not return")),
    JSON,
    group=SESSIONS,
)
def list_machines(options: Options) -> int:
    if options.forget:
        return _retire(options.forget.lower(), as_json=options.json)
    with workspace().preview() as preview:
        rows = machine_rows(preview)
    headings = [Text("ID"), Text("OS"), Text("HOME"), Text("CLAUDE CODE"), Text("CCSYNC"), Text("SEEN"), Text("NOTE")]
    cells = [
        [
            Text("{id} (this one)", **row) if row["here"] else row["id"],
            *(row[field] for field in ("os", "home", "claude_version", "ccsync_version")),
            "" if row["seen_seconds"] is None else Text("{age} ago", age=duration(row["seen_seconds"])),
            row["note"],
        ]
        for row in rows
    ]
    return reporting.show_listing(options, preview, rows, headings, cells)


def _retire(machine_id: str, *, as_json: bool) -> int:
    here = workspace()
    with here.preview() as preview:
        others = [row["id"] for row in machine_rows(preview) if not row["here"]]
    if machine_id not in others:
        raise WrongUsage(Text('"{id}" is none of the other machines. `ccsync machines` lists them.', id=machine_id))
    return reporting.show(here.sync(Request(extra_plan=partial(_plan_retiring, machine_id))), as_json=as_json)


def _plan_retiring(machine_id: str, context: Context) -> None:
    def write(draft: Outbox) -> Published:
        draft.remove(f"machines/{machine_id}.json")
        draft.remove(f"project-map/{machine_id}.json")
        draft.remove(sightings.path(machine_id))
        context.plan.more_to_send = True  # Tombstones may have waited for it alone.

        def published(vault: Snapshot) -> None:
            context.own_record.retired.append(machine_id)
            context.own_record.remember(vault)

        return published

    if machines.find(context.vault, machine_id):
        context.plan.sends.append(Send(Item("machine", machine_id), Text("retired"), write, has_text=False))


def machine_rows(preview: Preview) -> list[Json]:
    context = preview.context
    rows = []
    for known in machines.known(context.vault):
        seen = sightings.last_seen(context.vault, known.id)
        age = None if seen is None else max(0, round(context.machine.now() - seen))
        when = {"last_seen": timestamp(seen and max(0, seen)), "seen_seconds": age}
        rows.append({**known._asdict(), "here": known.id == context.machine.id, **when})
    return rows


def newer_clients(preview: Preview) -> list[Text]:
    context = preview.context
    mine = context.own_record.client_version(context.vault)
    return [
        Text(
            "{machine} runs Claude Code {theirs}, newer than {mine} here. Update it before you continue its sessions.",
            machine=other.id,
            theirs=other.claude_version,
            mine=mine,
        )
        for other in machines.known(context.vault)
        if mine and names.version_order(other.claude_version) > names.version_order(mine)
    ]
