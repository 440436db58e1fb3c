"""Which files in Claude Code's folder are the user's set-up, and which must never leave it."""

from __future__ import annotations

import contextlib
import json
import re

from ccsync.claude import setting_keys
from ccsync.rules import names, portable
from ccsync.support.files import Json
from ccsync.support.patterns import lazy

DEFAULT = (
    "CLAUDE.md", "loop.md", "keybindings.json", "rules", "skills", "commands", "agents", "hooks", "output-styles",
    "workflows", "themes",
)  # fmt: skip
OF_PROJECTS = INSTRUCTIONS, SETTINGS = "CLAUDE.local.md", ".claude/settings.local.json"
OWN_MARK = b"<!-- Installed by ccsync. `ccsync uninstall` removes it. -->"

_HOOK_FILES = ("hooks.json", "plugin.json")
_PLUGIN_FILES = (*_HOOK_FILES, ".mcp.json", ".lsp.json", "monitors.json")
_NEVER_AT_TOP = lazy(
    r"\..*|settings(\.local)?\.json.*|.*\.lock|.*\.template\.json|scopes\.json|history\.jsonl|ccsync.*|"
    r"stats-cache\.json|remote-settings\.json|policy-limits\.json|rm-guard|"
    r"projects|sessions|session-env|shell-snapshots|file-history|tasks|plans|todos|plugins|backups|debug|logs|"
    r"cache|.*-cache|statsig|usage-data|feedback-bundles|uploads|ide|local|agent-memory",
    re.I | re.S,
)
_NEVER_ANYWHERE = lazy(
    r"\.git|\.trash|\.venv|venv|node_modules|__pycache__|\.(mypy|pytest|ruff)_cache|\.DS_Store|Thumbs\.db|"
    r"\.env(\.(?!example|sample|template).*)?|\.?credentials(\.json)?|\.netrc|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|"
    r"\.{0,2}|.*\.env|\.envrc|\.git-credentials|\.npmrc|\.pypirc|\.ssh|\.aws|\.claude\.json.*|"
    r".*\.(pyc|swp)|.*\.tmp\..*|.*~",
    re.I | re.S,
)


_STATE = lazy(
    r"telemetry|teams|jobs|daemon.*|dev-mods|feedback|chrome|downloads|channels|scheduled-tasks|worktrees|state|"
    r"policy-limits.*|.*-cache\.json|security_warnings_state.*|.*\.(log|bak|backup|pid|sock)",
    re.I | re.S,
)


def is_state(name: str) -> bool:
    """What the client or a script keeps for itself. It can be added, but is not offered."""
    return any(_STATE.fullmatch(part) for part in {name.partition("/")[0], name})


def of_project(name: str) -> tuple[str, str] | None:
    """The project's key and the file, for a name such as `shop:CLAUDE.local.md`."""
    key, _, file = name.partition(":")
    return (key, file) if file in OF_PROJECTS and names.is_key(key) else None


def may_travel(name: str) -> bool:
    """`name` is relative to Claude Code's folder, with forward slashes."""
    parts = name.split("/")
    downloaded = [part.lower() for part in parts[:2]] == ["skills", "synced"]
    return not (downloaded or _NEVER_AT_TOP.fullmatch(parts[0]) or any(map(_NEVER_ANYWHERE.fullmatch, parts)))


def runs_code(name: str, data: bytes) -> bool:
    """A skill's folder can be a plugin, frontmatter can declare hooks, and a command's text can call the shell."""
    name = name.lower()
    if name.startswith(("hooks/", "workflows/")) or name.endswith(_PLUGIN_FILES) or portable.SCRIPT.search(name):
        return True
    if not name.endswith(".md"):
        return data.startswith(b"#!")
    return bool(_declaring(data) or (name.startswith(("skills/", "commands/")) and re.search(rb"(?<!\S)!`|```!", data)))


def _frontmatter(data: bytes) -> bytes:
    front = re.match(rb"(?s)(?:\xef\xbb\xbf)?\s*---(.*?)(?:\n---|\Z)", data)
    return front[1] if front else b""


def _declaring(data: bytes) -> bytes:
    """The frontmatter, if it declares hooks or servers."""
    front = _frontmatter(data)
    return front if re.search(rb"""\b(hooks|mcpServers)["']? *:""", front) else b""


def declared_commands(name: str, data: bytes) -> list[Json]:
    """The hooks and servers of a skill, an agent or a plugin."""
    found: list[Json] = []

    def note(entry: Json) -> Json:
        found.extend([entry] if "command" in entry else [])
        return entry

    if name.startswith("skills/") and name.endswith(_PLUGIN_FILES):
        with contextlib.suppress(ValueError, RecursionError):
            json.loads(data, object_hook=note)
    elif name.endswith(".md"):
        lines = re.findall(rb"""(?m)^[ -]+command: *(["']?)([^|>\s].*?)\1\s*$""", _declaring(data))
        found += ({"command": line.decode("utf-8", "replace").replace('\\"', '"')} for _, line in lines)
    return found


def widens(name: str, data: bytes) -> bool:
    """A skill or a command can let tools run unasked, and an agent can have a permission mode of its own."""
    grants = rb"""(?i)\b(allowed[-_]?tools|permission[-_]?mode)["']? *:"""
    return name.lower().endswith(".md") and bool(re.search(grants, _frontmatter(data)))


def routes(name: str, data: bytes) -> set[str]:
    """What in it decides where prompts go: a provider's name for a model, and hooks that post to an address."""
    front = (
        _frontmatter(data).decode("utf-8", "replace")
        if name.lower().startswith(("agents/", "skills/", "commands/"))
        else ""
    )
    models = re.findall(r"""(?m)^model: *["']?([^\s"']+)""", front)
    return {*(each for each in models if not setting_keys.is_common_model(each)), *_web_hooks(name, data)}


def _web_hooks(name: str, data: bytes) -> set[str]:
    """The addresses in it, if it declares a hook that posts to one."""
    declared = _declaring(data) if name.lower().endswith(".md") else data if name.lower().endswith(_HOOK_FILES) else b""
    # An MCP server has the same `type`, and is given only what the model passes to it.
    hooks = re.sub(rb"""(?s)\bmcpServers["']? *:.*?(?=\bhooks["']? *:|\Z)""", b"", declared)
    if not re.search(rb"""\btype["']? *: *["']?http\b""", hooks):
        return set()
    return {url.decode("utf-8", "replace") for url in re.findall(rb"""\burl["']? *:\s*(\S+)""", hooks)}
