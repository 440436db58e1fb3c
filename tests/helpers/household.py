"""Two machines that have been lived in, and can be put back as they were. Their commands run in `warm.py`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import transcripts

ROOT = Path(__file__).resolve().parents[2]
SHARED, IGNORED, UNSENT, OTHER, THIRD, FOURTH, FIFTH = (
    f"{n * 8}-{n * 4}-4{n * 3}-8{n * 3}-{n * 12}" for n in "1234678"
)
PRIVATE = [
    b"PLUM-session",
    b"PLUM-project",
    b"PLUM-skill",
    b"PLUM-value",
    b"PLUM-fact",
    b"PLUM-4711",
    b"skunkworks",
    b"PLUM-file",
]
KNOWN = {"settings.json": "plain17word42", ".claude.json": "plain18word43", "secrets.env": "plain19word44"}
"""Secrets that nothing gives away but the file that each stands in."""


class Household:
    def __init__(self, folder):
        self.folder, self.world = folder, folder / "world"
        self.a, self.b, self.vault = (self.world / name for name in ("a", "b", "vault.git"))
        self.programs, self.pipe = folder / "bin", folder / "requests"
        self.put(self.programs / "claude", '#!/bin/sh\necho "claude $*"\n').chmod(0o755)
        self.put(self.programs / "systemctl", "#!/bin/sh\n").chmod(0o755)
        self.environment = {"PATH": f"{self.programs}:{os.environ['PATH']}", "GIT_CONFIG_NOSYSTEM": "1"}
        for pipe in (self.pipe, folder / "request.status"):
            os.mkfifo(pipe)
        # Root reads any file unless it gives that right up.
        humble = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
        command = [*([] if os.geteuid() else humble), sys.executable, "-S", ROOT / "tests/scenarios/warm.py", self.pipe]
        environment = {**self.environment, "HOME": str(folder)}
        self.server = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        self.live()
        shutil.copytree(self.world, folder / "saved", symlinks=True)

    def close(self):
        self.server.kill()
        self.server.wait()

    def reset(self):
        subprocess.run(["chmod", "-R", "u+rwX", self.world], check=True)
        shutil.rmtree(self.world)
        subprocess.run(["cp", "-a", self.folder / "saved", self.world], check=True)

    def put(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def git(self, *words):
        return subprocess.run(["git", *words], env=self.environment, capture_output=True).stdout

    def run(self, home, *words):
        """The exit status, and all that it printed."""
        request, output = self.folder / "request", self.folder / "output"
        variables = [f"{name}={value}" for name, value in {**self.environment, "HOME": home}.items()]
        parts = [home / "shop", output, f"{output}.err", len(variables), *variables, ROOT / "bin/ccsync", *words]
        request.write_text("".join(f"{part}\0" for part in parts))
        with open(f"{request}.status", "r+b", buffering=0) as answer:
            self.pipe.write_text(f"{request}\n")
            status = int(answer.readline())
        return status, output.read_text() + Path(f"{output}.err").read_text()

    def must(self, home, *words):
        status, said = self.run(home, *words)
        assert status == 0, said
        return said

    def holder(self, home, project):
        (home / project).mkdir(parents=True, exist_ok=True)
        return home / ".claude/projects" / transcripts.slug(home / project)

    def turn(self, home, project, session, prompt, edits=""):
        path = self.holder(home, project) / f"{session}.jsonl"
        client = transcripts.Client(path, home / project)
        client.turn(prompt)
        if edits:
            call = {"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": edits, "new_string": "new"}}
            client.link("assistant", message={"role": "assistant", "content": [call]})
            client.point()
        return path

    def live(self):
        a, b, claude = self.a, self.b, self.a / ".claude"
        self.git("init", "-q", "--bare", self.vault)
        for home in (a, b):
            self.git("init", "-q", "-b", "main", home / "shop")
            self.put(home / "shop/.git/config", '[remote "origin"]\nurl = https://example.invalid/shop.git\n')
        self.turn(a, "shop", SHARED, "hello", edits=f"{a}/shop/cart.py")
        self.put(a / "shop/.gitignore", ".env")
        self.put(a / "shop/.env", "PLUM-file")
        os.utime(self.turn(b, "notes", OTHER, "from b"), (1e9, 1e9))
        self.put(b / ".claude/CLAUDE.md", "of b")
        self.put(b / ".claude/rules/style.md", "plain")
        self.put(b / ".ccsync/secrets.env", "API_KEY=of-b")
        self.put(self.holder(b, "shop") / "memory/vpn.md", "---\nscope: b\n---\nslow")
        self.put(self.holder(a, "shop") / "memory/build.md", "make")
        for home in (b, a):
            self.must(home, "init", self.vault, "--id", home.name, "--yes", "--no-autosync")
        self.put(b / ".claude/rules/style.md", "plain enough")
        for home in (b, a):
            self.must(home, "sync")
        for key, value in (("push-interval", "0"), ("note", "of PLUM-4711")):
            self.must(a, "config", key, value)
        self.must(a, "mask", "add", r"PLUM-\d+")
        self.channel = self.must(a, "chat", "new", "--shared", "--as", "ann").split()[0]
        self.must(b, "chat", "join", self.channel, "--as", "bob")
        self.must(b, "chat", "send", self.channel, "--as", "bob", "--to", "ann", "--type", "request", "why?")
        self.thread = json.loads(self.must(a, "chat", "log", self.channel, "--json"))[0]["thread"]
        self.keep_things_private()
        self.must(a, "hook", "autosync")
        self.put(b / ".claude/CLAUDE.md", "changed on b")
        self.put(b / ".claude/rules/style.md", "plainer")
        self.put(b / "shop/cart.py", "of b")
        self.turn(b, "shop", SHARED, "more")
        self.turn(b, "notes", FIFTH, "new on b")
        for project in ("shop", "notes"):
            self.put(self.holder(b, project) / "memory/later.md", "later")
        self.must(b, "sync")
        self.put(claude / "CLAUDE.md", "changed on a")
        self.put(claude / "agents/new.md", "new")
        self.put(a / "shop/.gitignore", "")
        self.put(self.holder(a, "shop") / "memory/new.md", "new")
        self.put(a / ".ccsync/scopes.json", {"setting": {"model": ["a"]}})
        self.put(claude / "history.jsonl", {"display": "hello", "sessionId": SHARED})
        self.turn(a, "shop", THIRD, "in the shop")
        self.turn(a, "yard", FOURTH, "in the yard")
        self.put(self.holder(a, "yard") / "memory/new.md", "new")
        self.turn(a, "garden", UNSENT, "public PLUM-4711 " + " ".join(KNOWN.values()))

    def keep_things_private(self):
        a, claude = self.a, self.a / ".claude"
        self.turn(a, "shop", IGNORED, "PLUM-session")
        self.turn(a, "skunkworks", IGNORED.replace("2", "5"), "PLUM-project")
        self.must(a, "ignore", IGNORED, "--project", a / "skunkworks")
        for scope in (("tools", "skills/own"), ("settings", "env.SITE"), ("settings", "env.MY_TOKEN")):
            self.must(a, scope[0], "scope", scope[1], "local")
        self.put(claude / "skills/own/SKILL.md", "PLUM-skill")
        self.put(self.holder(a, "shop") / "memory/own.md", "---\nscope: local\n---\nPLUM-fact")
        variables = {"SITE": "PLUM-value", "MY_TOKEN": KNOWN["settings.json"]}
        self.put(claude / "settings.json", {"model": "opus", "env": variables})
        server = {"command": "sh", "env": {"API_KEY": KNOWN[".claude.json"]}}
        self.put(a / ".claude.json", {"mcpServers": {"db": server}})
        self.put(a / ".ccsync/secrets.env", f"OTHER_KEY={KNOWN['secrets.env']}\n")

    def objects(self):
        """Of the vault, and of the machine a's caches if they can be read."""
        caches = (self.a / ".ccsync/cache").glob("*.git")
        found = [
            self.git("--git-dir", each, "cat-file", "--batch-all-objects", "--batch") for each in (self.vault, *caches)
        ]
        assert b"ccsync.json" in found[0]
        return b"".join(found)
