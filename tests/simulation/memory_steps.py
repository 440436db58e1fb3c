"""Facts, index lines and notes in a schedule. Each fact has one author, so that none of this may conflict."""

import random
import re
from pathlib import Path

from helpers import transcripts

from ccsync.kinds.plan import Selection


def folder(computer):
    return Path(computer.claude.projects, transcripts.slug(computer.project("shop")), "memory")


def index(computer):
    path = folder(computer) / "MEMORY.md"
    return path.read_text("utf-8") if path.exists() else ""


class MemorySteps:
    def __init__(self, schedule, seed):
        self.schedule, self.world = schedule, schedule.world
        self.random = random.Random(f"memory {seed}")
        self.facts, self.notes = {}, []

    def between_steps(self):
        if self.random.random() < 0.25:
            step, computer = (
                self.random.choice([self.add_fact] * 2 + [self.add_note]),
                self.random.choice(self.world.computers),
            )
            self.schedule.log.append(f"{computer.disk.name} {step.__name__}")
            step(computer)
            if self.random.random() < 0.4:
                fuse = self.random.choice([None, self.random.randrange(12)])
                self.world.killing(fuse, lambda: computer.run(selection=Selection(["memory"])))

    def append(self, computer, line):
        folder(computer).mkdir(parents=True, exist_ok=True)
        (folder(computer) / "MEMORY.md").write_text(index(computer) + line + "\n", "utf-8")

    def add_fact(self, computer):
        name, other = f"fact{len(self.facts)}", self.random.choice(self.world.computers)
        scope = self.random.choice(["global", "global", computer.id, f"!{other.id}", f"os:{other.os}"])
        self.facts[name] = scope
        self.schedule.note(name, scope)
        self.append(computer, f"- [{name}]({name}.md) — hook-{name}.")
        (folder(computer) / f"{name}.md").write_text(
            f"---\nscope: {scope}\n---\nSee {computer.project('shop')}\n", "utf-8"
        )

    def add_note(self, computer):
        self.notes.append(f"note-{len(self.notes)}.")
        self.schedule.note(self.notes[-1])
        self.append(computer, self.notes[-1])

    def finish(self):
        pass

    def check(self):
        for computer in self.world.computers:
            here = ("global", computer.id, f"os:{computer.os}")
            applying = {name for name, s in self.facts.items() if s in here or (s[0] == "!" and s[1:] not in here)}
            present = {path.stem for path in folder(computer).glob("fact*.md")}
            away = {path.stem for path in Path(computer.state("memory")).glob("*/fact*.md")}
            # A fact that had left every machine for the vault alone goes with a rollback.
            lost = self.facts.keys() - present - away
            assert not lost or self.schedule.world.rolled_back, f"facts are lost on {computer.disk.name}: {lost}"
            assert present == applying - lost, f"the facts disagree with their scopes on {computer.disk.name}"
            for name in present:
                assert computer.project("shop") in (folder(computer) / f"{name}.md").read_text("utf-8")
            hooks = sorted(re.findall(r"hook-(fact\d+)\.", index(computer)))
            assert hooks == sorted(present) or self.schedule.world.rolled_back, (
                f"index lines are lost: {hooks}, {present}"
            )
            notes = sorted(re.findall(r"note-\d+\.", index(computer)))
            assert notes == sorted(self.notes), f"notes are lost or stand twice on {computer.disk.name}: {notes}"
