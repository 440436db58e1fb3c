"""A vault in memory, for runs by the thousand. It passes the same contract tests as the store on git."""

import hashlib

from ccsync.support.errors import Unreachable
from ccsync.support.text import Text
from ccsync.vault.store import FOLDER, Entry, Overtaken


class MemoryRemote:
    def __init__(self):
        self.objects = {}
        self.parents = {}
        self.tip = None

    def put(self, value):
        oid = hashlib.sha1(b"blob" + value if isinstance(value, bytes) else repr(value).encode()).hexdigest()
        self.objects[oid] = value
        return oid

    def history(self, commit):
        found = []
        while commit:
            found.append(commit)
            commit = self.parents[commit]
        return found


class MemoryStore:
    """`on_call` runs before and after each connection, which is where a test kills, races or cuts the network."""

    def __init__(self, remote, on_call=lambda moment: None):
        self.remote, self.on_call = remote, on_call
        self.offline = False
        self.reset()

    def reset(self):
        self._tip, self._commits = None, set()

    def tidy(self):
        self._commits = set(self.remote.history(self._tip))

    def close(self):
        pass

    def _connect(self, moment):
        self.on_call(moment)
        if self.offline:
            raise Unreachable(Text("offline"))

    def cached(self):
        return self._tip

    def fetch(self):
        self._connect("fetch")
        self._tip = self.remote.tip
        self._commits.update(self.remote.history(self._tip))
        self.on_call("fetched")
        return self._tip

    def root(self, commit):
        return self.remote.objects[commit][0] if commit in self._commits else None

    def tree(self, oid):
        return self.remote.objects[oid]

    def blob(self, oid, limit):
        data = self.remote.objects[oid]
        return data if len(data) <= limit else None

    def expect(self, oids):
        pass

    def add(self, data):
        return self.remote.put(data)

    def publish(self, parent, changes, message, orphan=False):
        root = self.root(parent) if parent else self.remote.put({})
        for path, entry in changes.items():
            root = self._changed(root, path.split("/"), entry)
        commit = self.remote.put((root, parent, message, len(self.remote.parents)))
        self.remote.parents[commit] = None if orphan else parent
        self._commits.add(commit)
        self._connect("push")
        if self.remote.tip != parent:
            raise Overtaken
        self.remote.tip = commit
        self.on_call("pushed")
        self._tip = commit
        return commit

    def _changed(self, oid, names, entry):
        tree, name = dict(self.tree(oid)) if oid else {}, names[0]
        if len(names) > 1:
            below = tree[name].oid if name in tree and tree[name].mode == FOLDER else None
            folder = self._changed(below, names[1:], entry)
            entry = Entry(FOLDER, folder) if self.tree(folder) else None
        tree.pop(name, None)
        return self.remote.put(dict(sorted({**tree, **({name: entry} if entry else {})}.items())))

    def descends(self, commit, ancestor):
        return ancestor in self.remote.history(commit)
