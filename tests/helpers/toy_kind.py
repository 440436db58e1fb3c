"""A kind of data that ccsync does not have: a note for each session. Run, this is ccsync with that kind."""

import os
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.kind import Kind
from ccsync.kinds.plan import Receive, Send
from ccsync.support import files
from ccsync.support.notices import Item
from ccsync.support.text import Text


class Notes(Kind):
    name, folders = "notes", ("notes",)

    def plan(self, context):
        folder = os.path.join(context.machine.claude.root, "notes")
        here, there = {entry.name for entry in files.entries(folder)}, context.vault.list("notes")
        for name in sorted(here ^ there.keys()):
            item, path = Item("note", name), os.path.join(folder, name)
            if name in there:
                data = context.vault.content(name, there[name])
                context.plan.receives.append(Receive(item, Text("arrives"), partial(files.write, path, [data])))
            elif name.removesuffix(".json") not in context.privacy.forgotten:
                context.plan.sends.append(Send(item, Text("leaves"), partial(self.send, name, path)))

    def send(self, name, path, outbox):
        outbox.put(f"notes/{name}", files.read(path))

    def forget(self, context, session, outbox):
        outbox.remove(f"notes/{session}.json")


if __name__ == "__main__":
    from ccsync.__main__ import main

    KINDS.append(Notes())
    main()
