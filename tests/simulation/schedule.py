"""One random history of work and faults, and what must be true after it."""

import itertools
import json
from collections import Counter
from functools import partial

from helpers import transcripts

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.local.behind import Behind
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
WORK_SHARE = 10
LOPSIDED_FROM = 200_000
"""From this seed on, a schedule lacks some kinds of step and is rich in others, so that rare ones meet."""


def all_kinds(seed):
    return STEPS_OF_KINDS if seed % WORK_SHARE else (*STEPS_OF_KINDS, WorkSteps)


class Schedule:
    def __init__(self, folder, seed, kinds=STEPS_OF_KINDS):
        self.world, self.seed = World(folder, seed), seed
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
        count = self.random.randint(3, 5)
        cloned = self.random.random() < 0.2
        for number in range(count):
            name = "m0" if cloned and number == 1 else f"m{number}"
            self.world.add(name, skew=self.random.choice([0, 0, 3 * DAY, -3 * DAY]))
        # Losing a turn both from the vault and from the only machine that had it is beyond any tool.
        self.may_roll_back = self.random.random() < 0.3
        self.weights = {
            self.work: 30, self.sync: 26, self.close: 9, self.open_and_close: 4, self.rewind: 4, self.compact: 2,
            self.rename: 3, self.change_directory: 2, self.race_a_pull: 5, self.kill_sync: 10, self.push_together: 4,
            self.toggle_network: 3, self.bind: 2, self.wipe: 2, self.catch_up: 12,
            self.roll_back if self.may_roll_back else self.lose_file: 2,
        }  # fmt: skip
        if seed >= LOPSIDED_FROM:
            self.weights = {action: self.random.choice([0, 1, 4]) for action in self.weights}
            self.weights.update({self.work: self.random.choice([2, 6]), self.sync: self.random.choice([1, 4])})

    def steps(self):
        """Each is a round, and 0 for the turns or else which kind acts in it."""
        return list(itertools.product(range(STEPS), range(1 + len(self._makers))))

    def take(self, step):
        """Each step draws from a seed of its own, so that leaving one out changes little for the others."""
        for stream in (self.random, *(kind.random for kind in self.kinds)):
            stream.seed(f"{self.seed} {step} {stream is self.random}")
        if step[1]:
            self.kinds[step[1] - 1].between_steps()
            return
        (action,) = self.random.choices(list(self.weights), list(self.weights.values()))
        computer = self.random.choice(self.world.computers)
        self.log.append(f"{computer.disk.name} {action.__name__}")
        action(computer)

    def run(self, steps=None):
        with self.world.watching():
            try:
                self.kinds = [make(self, self.seed) for make in self._makers]
                for step in self.steps() if steps is None else steps:
                    self.take(step)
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
        closed = self.closed_files(computer)
        if computer.clients and self.random.random() < 0.7:
            client = self.random.choice(list(computer.clients.values()))
        elif closed and (len(closed) > 2 or self.random.random() < 0.85):
            client = computer.resume(self.random.choice(closed), hooks=self.random.random() < 0.5)
        elif self.written and self.random.random() < 0.7 and computer.sync() and self.closed_files(computer):
            client = computer.resume(self.random.choice(self.closed_files(computer)))
        else:
            client = computer.start(self.random.choice(PROJECTS), self.random.choice(["", "", "api"]))
        self.note(client.session[:4])
        return client

    def turn(self, computer, client):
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
        prompts = self.random.randint(1, len(transcripts.said(client.chain)))
        self.rewound.update(record["uuid"] for record in client.rewind(min(prompts, 2)))
        self.turn(computer, client)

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
            computer.close(client, cleanly=self.random.random() < 0.8)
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
                self.note(client.session[:4], "grew" if client.path.read_bytes() != before else "")
                computer.presence.note_load(client.session, client.started, client.path.stat().st_size)
                computer.register(client)

    def catch_up(self, computer):
        """A session is left open and goes on elsewhere. Its user may do anything before it is loaded again."""
        client = self.talked_to(computer)
        client.listens = True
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
        behind = Behind(computer.state_dir, client.session)
        if self.random.random() < 0.8 and (unseen := behind.unseen()) and behind.prepare_reload():
            self.note("reloaded")
            shown = [record["uuid"] for record in computer.reload(client).chain]
            assert unseen.head in shown and not behind.unseen(), "the turns stay hidden after the reload"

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

    def roll_back(self, computer):
        history = self.world.remote.history(self.world.remote.tip)
        self.world.remote.tip = self.random.choice([*history[:5], None])
        self.world.rolled_back = True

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
