"""Plans one collection, and carries the plan out."""

from __future__ import annotations

import hashlib
import re
from functools import partial

from ccsync import __version__
from ccsync.kinds.approvals import Awaited
from ccsync.kinds.plan import Difference, Effect, Published, Receive, Send, Side, Versions
from ccsync.kinds.values import joining
from ccsync.kinds.values.behind_links import DeletionsBehindLinks
from ccsync.kinds.values.collection import AWAY, ELSEWHERE, UNSYNCED, Collection, Reach
from ccsync.kinds.values.last_sync import LastSync
from ccsync.kinds.values.receiving import Receiving, count_masks
from ccsync.kinds.values.sides import Sides, sides_of
from ccsync.kinds.values.stored_values import Stored, Value, digest
from ccsync.privacy.policy import Outbox
from ccsync.projects import machines
from ccsync.rules import threeway
from ccsync.rules.threeway import ADOPT, CONFLICT, KEEP, OVERRULE, RECEIVE, REST, SEND, Base, Here, There, Verdict
from ccsync.support.notices import NEWS, PROBLEM, Item, Notices
from ccsync.support.text import Text, listed
from ccsync.vault.store import Snapshot


class Steps(Notices):
    """One collection's part of a plan."""

    def __init__(self) -> None:
        super().__init__()
        self.sends: list[Send] = []
        self.receives: list[Receive] = []

    @property
    def is_quiet(self) -> bool:
        return not (self.sends or self.receives or self.notices)


class Reconciler:
    def __init__(self, collection: Collection) -> None:
        self._collection, self._context, self._plan = collection, collection.context, collection.context.plan
        self._last, self._steps = LastSync(collection), Steps()
        self._receiving = Receiving(collection, self._last)
        self._outgoing: dict[str, tuple[Stored, Base]] = {}
        self._masked = 0
        self._kept: list[str] = []
        self._overruled: list[str] = []
        self._lost: set[str] = set()
        self._awaited: list[Awaited] = []
        self._unwritable: dict[str, list[str]] = {}
        """For each read-only file, what other machines have changed in it."""
        self._behind_links = DeletionsBehindLinks(collection, self._last)

    def plan(self) -> None:
        steps = self.steps()
        self._plan.sends += steps.sends
        self._plan.receives += steps.receives

    def steps(self) -> Steps:
        """Its notices are told. The rest is the caller's to add to the plan."""
        collection, plan, last, steps = self._collection, self._plan, self._last, self._steps
        facts = repr(
            [__version__, *collection.signature(), collection.in_vault.version(), *self._context.circumstances()]
        )
        signature = hashlib.sha256(facts.encode()).hexdigest()[:24]
        if signature == last.signature and not self._context.selection.thorough:
            return steps
        present = list(collection.scan(last.bases))
        names = dict.fromkeys([*present, *collection.in_vault.names(), *last.bases])
        if collection.stable_names:
            # Two machines that each add a key are in dispute over it. Only joining lets each keep its own.
            if last.seen is not None:
                for name in set(names).difference(last.seen):
                    last.bases.setdefault(name, threeway.base_of(Here("", ""), There(), agreed=True))
            last.seen = sorted(names)
        # Deletions come first, since one may free the name that an addition needs.
        for name in sorted(names, key=collection.in_vault.has):
            with steps.isolating(collection.item(name)):
                if (reach := collection.reach(name)) == UNSYNCED:
                    last.bases.pop(name, None)
                    if caution := collection.caution(name):
                        steps.tell(NEWS, collection.item(name), caution)
                else:
                    self._plan_name(name, reach)
        steps.receives += self._behind_links.plan(present, steps)
        self._report()
        plan.after_receiving.append(last.save)
        last.signature = signature if steps.is_quiet and not self._unwritable else ""
        plan.notices += steps.notices
        plan.remember.append(last.save)
        return steps

    def _plan_name(self, name: str, reach: Reach) -> None:
        collection, bases = self._collection, self._last.bases
        sides = sides_of(collection, name)
        here, there = sides.here, sides.there
        sent = self._last.sending.pop(name, None)
        history = dict(zip(range(there.revision, 0, -1), (there.digest, *there.previous)))
        if sent and history.get(sent.revision) == sent.digest:
            bases[name] = sent
        base = bases.get(name)
        if base and not base.previous and (base.digest, base.revision) == (there.digest, there.revision):
            # Release 1.1.0 kept no earlier digests, without which an edit after a rollback passes for an old version.
            base = bases[name] = base._replace(previous=there.previous[: threeway.REMEMBERED])
        if reach == ELSEWHERE:
            # What came from the vault goes. A value of this machine's own stays, and is never sent.
            if sides.local and base and base.agreed and base.raw == here.raw and there.digest:
                self._plan_receive(name, sides._replace(rendered=None), leaving=True)
                if not collection.link_above(name):
                    return
            bases.pop(name, None)
            return
        verdict = (
            RECEIVE if reach == AWAY and not sides.local else threeway.decide(here, there, base, asks=collection.asks)
        )
        arriving = sides.rendered if verdict == RECEIVE and reach != AWAY else None
        if arriving and sides.local and collection.masks_a_secret(arriving, sides.local):
            verdict = CONFLICT
        if verdict == CONFLICT and reach != AWAY and self._plan_joining(name, sides):
            return
        if self._plan_users_text(name, sides):
            return
        verdict = self._chosen(name, sides, verdict)
        if reach == AWAY and (verdict in (ADOPT, RECEIVE) or (verdict == REST and base and base.agreed)):
            if sides.local:
                self._plan_receive(name, sides._replace(rendered=None), leaving=True)
            else:
                bases.pop(name, None)
            self._tell(name, sides, REST, base)
            return
        if verdict in (KEEP, CONFLICT, OVERRULE) and self._plan_merge(name, sides):
            return
        if verdict in (ADOPT, KEEP):
            bases[name] = threeway.base_of(here, there, agreed=verdict == ADOPT)
        elif verdict in (SEND, OVERRULE):
            self._plan_send(name, sides, sides.packed)
        elif verdict == RECEIVE:
            self._plan_receive(name, sides)
        self._tell(name, sides, verdict, base)

    def _chosen(self, name: str, sides: Sides, verdict: Verdict) -> Verdict:
        """The user's choice settles what differs. Without one, a loss that looks like an accident is not spread."""
        collection, base = self._collection, self._last.bases.get(name)
        earlier = self._last.lost.pop(name, None)
        lost = (earlier or collection.lost_with(name)) if verdict == SEND and not sides.local else None
        if lost:
            self._last.lost[name] = lost
        if lost or verdict in (CONFLICT, KEEP, OVERRULE) or (verdict == REST and base and not base.agreed):
            mine, theirs = collection.show(sides.packed), collection.show(sides.stored.value)
            difference = Difference(
                collection.item(name),
                mine,
                theirs,
                sides.stored.machine,
                lost,
                collection.path(name),
                self._versions(name, sides),
            )
            choice = self._context.selection.choice
            if choice and isinstance(choice[1], Side) and difference.answers_to(choice[0]):
                return SEND if choice[1] == Side.MINE else RECEIVE
            self._plan.differences.append(difference)
        if lost:
            self._lost.add(lost)
            return REST
        return verdict

    def _tell(self, name: str, sides: Sides, verdict: Verdict, base: Base | None) -> None:
        collection = self._collection
        if verdict == CONFLICT:
            text = Text(
                "It differs from the version of {machine}, and each machine keeps its own. See `ccsync diff`, "
                'then run `ccsync resolve "{name}"` with --mine, --theirs, --both or --edit.',
                machine=sides.stored.machine,
                name=collection.label(name),
            )
            self._steps.tell(PROBLEM, collection.item(name), text)
        elif verdict == OVERRULE:
            self._overruled.append(collection.label(name))
        elif verdict == KEEP and base is None:
            self._kept.append(collection.label(name))
        if verdict in (REST, ADOPT, RECEIVE) and (remark := collection.remark(name, sides.stored)):
            self._steps.tell(PROBLEM, collection.item(name), remark)

    def _report(self) -> None:
        collection, plan = self._collection, self._steps
        whole = Item(collection.kind, "")
        for place in sorted(self._lost):
            text = Text(
                "It was found missing or empty here, or has lost much at once. "
                "To delete that on every machine, run `ccsync resolve "
                '"{name}" --mine`. To get it back, use --theirs.',
                name=place,
            )
            plan.tell(PROBLEM, Item(collection.kind, place), text)
        # Nothing can be done about it from here, so only a change is news. `status` says it every time.
        told = digest(Value(self._unwritable)) if self._unwritable else ""
        for path, labels in self._unwritable.items():
            text = Text(
                "{path} is read-only, so it goes without the change to {names}.", path=path, names=listed(labels)
            )
            if told != self._last.told or self._context.is_preview:
                self._plan.tell(NEWS, whole, text)
        self._plan.after_receiving.insert(0, partial(setattr, self._last, "told", told))
        self._plan.awaited += self._awaited
        for machine in dict.fromkeys(each.machine for each in self._awaited):
            names = listed([each.item.label() for each in self._awaited if each.machine == machine])
            text = Text("From {machine}, and waiting for `ccsync approve`: {names}.", machine=machine, names=names)
            plan.tell(PROBLEM, whole, text)
        if self._kept:
            text = Text(
                "This machine keeps its own {names}, and the others theirs. `ccsync diff` shows how they differ.",
                names=listed(self._kept),
            )
            plan.tell(NEWS, whole, text)
        if self._outgoing:
            labels = list(dict.fromkeys(map(collection.label, self._outgoing)))
            plan.sends.append(Send(whole, self._describe_outgoing(), self._send, plan_again=True, parts=labels))

    def _describe_outgoing(self) -> Text:
        labels = dict.fromkeys(
            (self._collection.label(name), bool(new.value)) for name, (new, _) in self._outgoing.items()
        )
        changed = [label for label, kept in labels if kept]
        gone = [label for label, kept in labels if not kept]
        if not gone:
            return listed(changed)
        deletion = Text("the deletion of {names}", names=listed(gone))
        return Text("{first}; {second}", first=listed(changed), second=deletion) if changed else deletion

    def _plan_merge(self, name: str, sides: Sides) -> bool:
        mine, theirs = sides.packed, sides.stored.value
        merged = self._collection.merge(name, mine, theirs) if mine and theirs else None
        if merged == theirs and merged:
            self._plan_receive(name, sides)
        elif merged:
            self._plan_send(name, sides, merged)
        return merged is not None

    def _versions(self, name: str, sides: Sides) -> Versions | None:
        base = self._last.bases.get(name)
        shared = self._last.texts.of(base) if base and threeway.grew_from(sides.there, base) else None
        return joining.versions_of(self._collection, sides, shared)

    def _plan_joining(self, name: str, sides: Sides) -> bool:
        """The user's own choice of a side goes first."""
        versions, choice = self._versions(name, sides), self._context.selection.choice
        is_chosen = choice and choice[0] == self._collection.label(name)
        return self._plan_text(name, sides, joining.by_itself(name, versions) if versions and not is_chosen else None)

    def _plan_users_text(self, name: str, sides: Sides) -> bool:
        """It holds only while both sides are still those that it was made of."""
        choice = self._context.selection.choice
        if not choice or isinstance(choice[1], Side) or not (versions := self._versions(name, sides)):
            return False
        is_named = f"{self._collection.label(name)}/".startswith(choice[0] + "/")
        item = self._collection.item(name).id
        if is_taken := is_named and self._plan_text(name, sides, choice[1].by_item.get((item, versions))):
            choice[1].taken.add(item)
        return is_taken

    def _plan_text(self, name: str, sides: Sides, text: bytes | None) -> bool:
        """It is written here first, and then goes as any edit does. So a change in between loses neither side."""
        ran = name in self._last.bases and self._last.bases[name].digest.endswith("x")
        value = None if text is None else joining.arriving(self._collection, name, sides, text, ran=ran)
        if value:
            self._plan_receive(name, sides._replace(rendered=value, is_merged=True))
        return bool(value)

    def _plan_send(self, name: str, sides: Sides, value: Value | None) -> None:
        collection, there, base = self._collection, sides.there, self._last.bases.get(name)
        if value and not there.revision:
            self._context.policy.check_name(re.sub("#[0-9a-f]{12}$", "", name))
        revision, previous = threeway.next_version(sides.here, there, base)
        known = () if value else tuple(machine.id for machine in machines.known(self._context.vault))
        new = Stored(value, revision, collection.machine.id, previous, known)
        rendered = collection.comparable(collection.render(name, new, sides.local)) if value else None
        # A merged value is not here yet. Remembering another rendering of it makes the next plan fetch it.
        arrived = digest(rendered) if value == sides.packed else sides.here.raw
        self._masked += max(0, count_masks(value) - count_masks(sides.local))
        self._outgoing[name] = (
            new,
            Base(*sides.here, digest(value), arrived, revision, True, previous[: threeway.REMEMBERED]),
        )

    def _send(self, draft: Outbox) -> Published:
        last = self._last
        self._collection.in_vault.put(
            draft, {name: new for name, (new, _) in self._outgoing.items()}, self._collection.notes
        )
        last.sending = {name: base for name, (_, base) in self._outgoing.items()}
        last.save()

        def published(_: Snapshot) -> None:
            last.bases.update(last.sending)
            last.arrived -= last.sending.keys()
            last.sending = {}
            self._plan.masked += self._masked
            last.save()
            if self._overruled:
                text = Text(
                    "Another machine also changed {names}. This machine's value won.", names=listed(self._overruled)
                )
                self._plan.tell(NEWS, Item(self._collection.kind, ""), text)

        return published

    def _plan_receive(self, name: str, sides: Sides, *, leaving: bool = False) -> None:
        collection, machine = self._collection, sides.stored.machine
        if collection.is_read_only(name) and (sides.rendered or not collection.link_above(name)):
            self._unwritable.setdefault(collection.path(name), []).append(collection.label(name))
            return
        if (sides.rendered or sides.local) and (mark := collection.awaited_mark(name, sides.rendered)):
            collection.withdraw(name)
            before, after = collection.show(sides.packed), collection.show(sides.rendered and sides.stored.value)
            self._awaited.append(Awaited(mark, collection.item(name), machine, before, after))
            return
        if sides.rendered:
            collection.admit(name, sides.rendered)
        else:
            collection.admit_removal(name, leaving=leaving)
        if not sides.rendered and sides.local and (link := collection.link_above(name)):
            if leaving:
                text = Text("It is for other machines, but lies in a linked folder, and stays. Remove the link.")
                self._steps.tell(NEWS, collection.item(name), text)
                return
            if not self._behind_links.is_respelled(name):
                self._behind_links.add(link, name, sides)
                return
        if leaving:
            what = Text("removed: it is for other machines")
        elif sides.is_merged:
            what = Text("merged with the version of {machine}", machine=machine)
        elif sides.rendered:
            what = Text("from {machine}", machine=machine)
        else:
            what = Text("deleted on {machine}", machine=machine)
        receive = self._receiving.queue(name, sides, leaving=leaving)
        effect = Effect.MERGES if sides.is_merged else Effect.REPLANS
        self._steps.receives.append(Receive(collection.item(name), what, receive, effect, deletes=not sides.rendered))
