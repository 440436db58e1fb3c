"""One random history of work and faults, and what must be true after it."""

import json
import random
import shutil
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from helpers import transcripts

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.sync import bookkeeping
from ccsync.sync.request import Contact
from ccsync.vault.store import Snapshot
from simulation import content
from simulation.memory_steps import MemorySteps
from simulation.privacy_steps import PrivacySteps
from simulation.setup_steps import SetupSteps
from simulation.work_steps import WorkSteps
from simulation.world import PROJECTS, World

STEPS = 45
DAY = 86400
AWKWARD = 'naïve 語 🙂\r\n\t"quoted" a\\b /etc/hosts {{HOME}} {{!x}} $& \\1\n'
"""Text that must arrive as it is, though it looks like escapes, paths and tokens."""
STEPS_OF_KINDS = (SetupSteps, MemorySteps, PrivacySteps)
"""What happens besides turns. Each has `between_steps`, `finish` and `check`, and a random stream of its own."""
WEIGHTS = {
    "work": 30, "sync": 22, "close": 9, "open_and_close": 4, "rewind": 4, "compact": 2, "rename": 3, "call_tools": 3,
    "change_directory": 2, "race_a_pull": 5, "kill_sync": 10, "push_together": 4, "toggle_network": 3, "bind": 2,
    "wipe": 2, "catch_up": 10, "run_worker": 5, "kill_worker": 2, "lose_cache": 2, "plan_without_cache": 4,
}  # fmt: skip
HOOKED_SHARE = 0.3
WORK_SHARE = 10
LOPSIDED_FROM = 200_000
"""From this seed on, a schedule lacks some kinds of step and is rich in others, so that rare ones meet."""


def all_kinds(seed):
    return STEPS_OF_KINDS if seed % WORK_SHARE else (*STEPS_OF_KINDS, WorkSteps)


class Script(NamedTuple):
    """All that makes a history. It is plain data, so a failing one can be stored."""

    machines: list
    """The name of each, and how far its clock is off."""
    steps: list
    """What happens, on which machine, and the seed from which the step draws its details."""


def script_for(seed, kinds):
    draw = random.Random(seed)
    count, is_cloned = draw.randint(3, 5), draw.random() < 0.2
    names = ["m0" if is_cloned and number == 1 else f"m{number}" for number in range(count)]
    machines = [[name, draw.choice([0, 0, 3 * DAY, -3 * DAY])] for name in names]
    # Losing a turn both from the vault and from the only machine that had it is beyond any tool.
    weights = {**WEIGHTS, "roll_back" if draw.random() < 0.3 else "lose_file": 2}
    if seed >= LOPSIDED_FROM:
        weights = {action: draw.choice([0, 1, 4]) for action in weights}
        weights.update(work=draw.choice([2, 6]), sync=draw.choice([1, 4]))
    rounds = (
        [*draw.choices(list(weights), list(weights.values())), *(each.__name__ for each in kinds)] for _ in range(STEPS)
    )
    return Script(
        machines, [[action, draw.randrange(count), draw.getrandbits(24)] for each in rounds for action in each]
    )


class Schedule:
    def __init__(self, folder, seed, kinds=STEPS_OF_KINDS, script=None):
        self.world, self.seed, self.script = World(folder, seed), seed, script or script_for(seed, kinds)
        self._makers, self.kinds = kinds, []
        self.world.selection = Selection(None if kinds else ["session"])
        self.random = self.world.random
        self.log = []
        self.written, self.rewound = {}, set()
        self.side_files = {}
        """For a prompt's uuid, the tool result that was saved with it."""
        self.agent_turns = {}
        """For a prompt's uuid, the uuids of the subagent's records."""
        self.deleted = {}
        """For a computer and a session that the schedule deleted there, the uuids that the file held."""
        self.left_to_worker = defaultdict(set)
        """For a computer, the turns after which its Stop hook has run."""
        for name, skew in self.script.machines:
            self.world.add(name, skew)

    def take(self, action, machine, seed):
        """Each step has a seed of its own, so that leaving one out changes little for the others."""
        for stream in (self.random, *(kind.random for kind in self.kinds)):
            stream.seed(f"{self.seed} {action} {seed} {stream is self.random}")
        self.world.time += self.random.choice([1, 1, 30, 300])
        if kind := next((kind for kind in self.kinds if type(kind).__name__ == action), None):
            kind.between_steps()
            return
        computer = self.world.computers[machine]
        computer.hooks.is_worker_quick = self.random.random() < 0.5
        self.log.append(f"{computer.disk.name} {action}")
        getattr(self, action)(computer)

    def run(self):
        with self.world.watching():
            try:
                self.kinds = [make(self, self.seed) for make in self._makers]
                for step in self.script.steps:
                    self.take(*step)
                self.log.append("all settle")
                for kind in self.kinds:
                    kind.finish()
                self.world.settle()
                self.restore_deleted()
                self.check()
            except Exception as error:
                raise AssertionError("\n".join([*self.log, repr(error)])) from error

    def restore_deleted(self):
        """A deleted session stays away until it has a new turn. All else must have arrived by itself."""
        for (computer, session), had in self.deleted.items():
            if session not in {path.stem for path in computer.transcripts()}:
                computer.run(selection=Selection(session=session, restore=True))
                restored = {record.get("uuid") for record in transcripts.load(computer.file_of(session))}
                late = [prompt for turn, prompt in self.written.items() if turn in restored - had]
                assert not late, f"{computer.disk.name} lacks {late} until it restores {session}"
                self.world.settle()

    def note(self, *words):
        self.log[-1] += " " + " ".join(map(str, words))

    def closed_files(self, computer):
        return [path for path in computer.transcripts() if path.stem not in computer.clients]

    def client(self, computer):
        closed, hooks = self.closed_files(computer), self.random.random() < HOOKED_SHARE
        if computer.clients and self.random.random() < 0.7:
            client = self.random.choice(list(computer.clients.values()))
        elif closed and (len(closed) > 2 or self.random.random() < 0.85):
            client = computer.resume(self.random.choice(closed), hooks)
        elif self.written and self.random.random() < 0.7 and computer.sync() and self.closed_files(computer):
            client = computer.resume(self.random.choice(self.closed_files(computer)))
        else:
            client = computer.start(self.random.choice(PROJECTS), self.random.choice(["", "", "api"]), hooks)
        self.note(client.session[:4], "hooked" if client.pid else "")
        return client

    def submit(self, computer, client):
        """The user sends a prompt until the hooks let it through. When it is held, they may load the session again."""
        for _ in range(6):
            if not client.pid or "decision" not in computer.hooks.fire(client, "UserPromptSubmit", prompt="go on"):
                return
            self.note("held")
            client.link("system", subtype="informational")
            if self.random.random() < 0.5:
                self.reload_if_told_to(computer, client)
        raise AssertionError("a prompt is held for ever")

    def reload_if_told_to(self, computer, client):
        """This is what the mod does."""
        unseen = computer.presence.record(client.session).unseen
        if unseen and computer.hooks.fire(client, "idle")["reload"]:
            self.note("reloaded")
            self.give_up_unpointed(client)
            computer.reload(client)
            now = computer.presence.record(client.session).unseen
            assert unseen.pull.turn in [record["uuid"] for record in client.chain], (
                "the turns stay hidden after the reload"
            )
            assert not now or now.pull.turn != unseen.pull.turn, "the session is still held after the reload"

    def give_up_unpointed(self, client):
        """The client itself hides what follows a rewind, if it is killed before it has written a pointer."""
        self.rewound.update(record["uuid"] for record in client.unpointed or ())

    def turn(self, computer, client, before=lambda: None):
        self.submit(computer, client)
        before()
        number, slash = f"#{len(self.written)}", content.separator(computer)
        source, profile = slash.join([client.cwd, "src", "a.py"]), slash.join([computer.home, ".profile"])
        prompt = f"{number} edit {source}"
        answer = f"{number} done: {source} and {profile} {AWKWARD}"
        asked = client.turn(prompt, answer, pointer=self.random.random() < 0.8)
        self.written[asked] = prompt
        self.note(prompt.split()[0])
        if self.random.random() < 0.25:
            name, text = f"tool-results/{asked[:8]}.txt", f"output {asked} of {source} {AWKWARD}"
            path = client.path.with_suffix("") / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
            self.side_files[asked] = name, content.neutral(text, computer)
        if self.random.random() < 0.2:
            path = client.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
            agent = computer.witnessed(transcripts.Client(path, client.cwd, self.world.new_id))
            agent.session, agent.extra = client.session, {"isSidechain": True}
            agent.turn(f"{number} look at {source}", answer, pointer=False)
            self.agent_turns[asked] = {record["uuid"] for record in agent.chain[-3:]}
        computer.stamp(client)
        if client.pid:
            computer.hooks.fire(client, "Stop")
            self.left_to_worker[computer].add(asked)

    def work(self, computer):
        client = self.client(computer)
        self.turn(computer, client)
        if self.random.random() < 0.5:
            computer.close(client)
            self.note("closed")
        if self.random.random() < 0.5:
            self.sync(computer)

    def talked_to(self, computer):
        client = self.client(computer)
        if not transcripts.said(client.chain):
            self.turn(computer, client)
        return client

    def rewind(self, computer):
        client = self.talked_to(computer)

        def go_back():
            prompts = self.random.randint(1, len(transcripts.said(client.chain)))
            self.rewound.update(record["uuid"] for record in client.rewind(min(prompts, 2)))

        self.turn(computer, client, before=go_back)

    def call_tools(self, computer):
        """A long turn is sent while it runs."""
        client = self.talked_to(computer)

        def in_parallel():
            asked = client.link("user", message={"role": "user", "content": f"#{len(self.written)} with tools"})
            self.written[asked["uuid"]] = asked["message"]["content"]
            client.use_together("one", "two", before_each_result=lambda: self.random.random() < 0.6 and computer.sync())

        self.turn(computer, client, before=in_parallel)

    def compact(self, computer):
        client = self.talked_to(computer)
        client.compact()

    def rename(self, computer):
        self.talked_to(computer).rename(f"title {len(self.log)}")

    def change_directory(self, computer):
        client = self.talked_to(computer)
        client.change_directory(computer.project(self.random.choice(PROJECTS), self.random.choice(["", "api"])))

    def close(self, computer):
        if computer.clients:
            client = self.random.choice(list(computer.clients.values()))
            if not (cleanly := self.random.random() < 0.8):
                self.give_up_unpointed(client)
            computer.close(client, cleanly)
            self.note(client.session[:4])

    def open_and_close(self, computer):
        computer.close(self.talked_to(computer))

    def race_a_pull(self, computer):
        """A pull lands after the client has read the file, and before anything shows that it is open."""
        if closed := self.closed_files(computer):
            client = computer.load(self.random.choice(closed))
            before = client.path.read_bytes()
            receiving = computer.run(send=False, dry_run=True)
            steps = [step for step in receiving.received if step.item.id == client.session] if receiving else []
            # Replacing a file that a client has just read is the one race that no tool can make safe.
            if all(step.only_adds for step in steps) and transcripts.said(client.chain):
                computer.run(send=False)
                if not client.path.exists():
                    return  # The pull has moved it in a later round, which the first plan did not show.
                self.note(client.session[:4], "grew" if client.path.read_bytes() != before else "")
                computer.register(client, hooks=self.random.random() < 0.5)

    def catch_up(self, computer):
        """A session is left open and goes on elsewhere. Its user may do anything before it is loaded again."""
        client = self.talked_to(computer)
        if not client.pid:
            client.pid, client.started = next(self.world.pids), 0
            computer.hooks.fire(client, "SessionStart", source="startup")
        computer.sync()
        other = self.random.choice([each for each in self.world.computers if each is not computer])
        other.sync()
        for path in self.closed_files(other):
            if path.stem == client.session and transcripts.said(transcripts.load(path)):
                self.turn(other, elsewhere := other.resume(path))
                other.close(elsewhere)
                other.sync()
        held_prompt = partial(client.link, "system", subtype="informational")
        meanwhile = [held_prompt, client.point, partial(client.rename, "stale"), partial(self.turn, computer, client)]
        events = [partial(self.sync, computer), computer.sync, *self.random.sample(meanwhile, self.random.randrange(3))]
        for event in self.random.sample(events, len(events)):
            event()
        if self.random.random() < 0.8:
            self.reload_if_told_to(computer, client)

    def sync(self, computer):
        options = self.random.choice([{}, {}, {"contact": Contact.HOPE}, {"send": False}, {"receive": False}])
        self.note("sync", options)
        before = self.resumable(self.closed_files(computer))
        try:
            computer.run(**options)
        finally:
            after = self.resumable(computer.transcripts())
            gone = sorted(self.written[turn] for turn in before - after - self.rewound)
            assert not gone, f"hidden on {computer.disk.name} until another sync: {gone}"

    def resumable(self, paths):
        chains = (transcripts.resumed(transcripts.load(path)) for path in paths)
        return self.written.keys() & {record["uuid"] for chain in chains for record in chain}

    def kill_sync(self, computer):
        steps = self.random.randrange(self.random.choice([4, 10, 25]))
        self.note(steps, "killed" if self.world.killing(steps, lambda: self.sync(computer)) else "survived")

    def run_worker(self, computer):
        """The hooks and the worker need no command to get a turn into the vault."""
        if computer.store.offline:
            for _ in range(self.random.randrange(12)):
                computer.hooks.step_worker()
            return
        computer.hooks.serve_requests()
        if turns := self.left_to_worker.pop(computer, ()):
            vault = Snapshot(computer.store, computer.store.fetch())
            stored = b"".join(self.world.remote.objects[entry.oid] for _, entry in vault.walk("sessions"))
            unsent = [self.written[turn] for turn in turns if f'"uuid":"{turn}"'.encode() not in stored]
            assert not unsent, f"the worker has left turns unsent: {unsent}"

    def kill_worker(self, computer):
        steps = self.random.randrange(15)
        was_killed = self.world.killing(steps, lambda: [computer.hooks.step_worker() for _ in range(8)])
        self.note(steps, "killed" if was_killed else "survived")

    def lose_cache(self, computer):
        shutil.rmtree(computer.state("cache"), ignore_errors=True)

    def plan_without_cache(self, computer):
        """The cache is only a cache."""

        def plan():
            report = computer.run(dry_run=True)
            steps = report and [
                sorted((*step.item[:2], step.what) for step in each) for each in (report.sent, report.received)
            ]
            return report and (steps, sorted((*each.item[:2], each.text) for each in report.unfinished()))

        cache = Path(computer.state("cache"))
        if cache.exists():
            with_cache, away = plan(), cache.rename(cache.with_name("cache.away"))
            without = plan()
            self.lose_cache(computer)
            away.rename(cache)
            assert with_cache == without, f"the plan depends on the cache: {with_cache}, or without it {without}"

    def push_together(self, computer):
        other = self.random.choice([each for each in self.world.computers if each is not computer])
        self.turn(computer, self.client(computer))
        self.note("with", other.disk.name)
        self.turn(other, self.client(other))
        self.world.rival = other.sync
        computer.sync()
        self.world.rival = None

    def toggle_network(self, computer):
        computer.store.offline = not computer.store.offline and self.random.random() < 0.7

    def bind(self, computer):
        computer.bind("notes", "notes")

    def wipe(self, computer):
        computer.wipe()
        self.left_to_worker.pop(computer, None)

    def roll_back(self, computer):
        history = self.world.remote.history(self.world.remote.tip)
        self.world.remote.tip = self.random.choice([*history[:5], None])
        self.world.rolled_back = True
        self.left_to_worker.clear()

    def lose_file(self, computer):
        """The client's sweep, or a crash that cuts a file short, after the vault has all of it."""
        report = computer.sync()
        if report and not report.unfinished() and not computer.clients and computer.sync().sent == []:
            for path in self.random.sample(computer.transcripts(), min(1, len(computer.transcripts()))):
                self.note(path.stem[:4])
                if self.random.random() < 0.5:
                    self.deleted[computer, path.stem] = {record.get("uuid") for record in transcripts.load(path)}
                    path.unlink()
                else:
                    path.write_bytes(path.read_bytes()[: self.random.randrange(path.stat().st_size)])

    def check(self):
        for kind in self.kinds:
            kind.check()
        first = self.world.computers[0]
        vault = Snapshot(first.store, first.store.fetch())
        context = Context(first, vault)
        assert not [fault for kind in bookkeeping.all_parts() for fault in kind.verify(context)], "the vault is damaged"
        views = [self.check_computer(computer) for computer in self.world.computers]
        assert all(view == views[0] for view in views), f"the machines disagree: {views}"
        if not self.world.rolled_back:
            twice = [chain for chain, count in Counter(map(tuple, views[0].values())).items() if count > 1]
            assert not twice, f"one conversation stands in two sessions: {twice}"

    def check_computer(self, computer):
        """Returns each session's prompts, as a resume shows them."""
        view, stored = {}, set()
        foreign = [other.code for other in self.world.computers if other is not computer]
        for path in computer.transcripts():
            records = transcripts.load(path)
            uuids = [record["uuid"] for record in records if "uuid" in record]
            if not uuids:
                continue
            assert path.stem not in view, f"{path} exists twice"
            assert len(uuids) == len(set(uuids)), f"{path} holds a record twice"
            assert {record["sessionId"] for record in records} == {path.stem}, f"{path} names another session"
            stored.update(uuids)
            chain = transcripts.resumed(records)
            view[path.stem] = [r["uuid"] for r in chain if r["uuid"] in self.written or r.get("isCompactSummary")]
            self.check_content(computer, path, records)
            self.check_side_files(computer, path, view[path.stem])
            text = json.dumps(records, ensure_ascii=False).replace("\\\\", "\\")
            assert self.world.rolled_back or not [root for root in foreign if root in text], (
                f"{path} has another's paths"
            )
        shown = {turn for chain in view.values() for turn in chain}
        lost = [prompt for turn, prompt in self.written.items() if turn not in stored]
        hidden = [prompt for turn, prompt in self.written.items() if turn not in shown | self.rewound]
        assert not lost, f"lost on {computer.disk.name}: {lost}"
        assert not hidden, f"hidden on {computer.disk.name}: {hidden}"
        return {name: [self.written.get(turn, turn).split()[0] for turn in chain] for name, chain in view.items()}

    def check_content(self, computer, path, records):
        for record in records:
            if "uuid" in record:
                self.check_text(computer, path, record, self.world.records.get(record["uuid"]))

    def check_text(self, computer, path, found, written):
        found = content.neutral(found, computer)
        assert found == written, f"{path} is garbled: it says {found!r} for {written!r}"

    def check_side_files(self, computer, path, chain):
        folder = path.with_suffix("")
        agent = folder / "subagents" / "agent-a1.jsonl"
        agent_records = transcripts.load(agent) if agent.exists() else []
        self.check_content(computer, agent, agent_records)
        uuids = [record["uuid"] for record in agent_records if "uuid" in record]
        assert len(uuids) == len(set(uuids)), f"{agent} holds a record twice"
        for turn in chain:
            if turn in self.side_files:
                name, text = self.side_files[turn]
                assert (folder / name).exists(), f"{folder} lacks {name}"
                self.check_text(computer, folder / name, (folder / name).read_bytes().decode(), text)
            assert self.agent_turns.get(turn, set()) <= set(uuids), f"{agent} lacks a turn"
