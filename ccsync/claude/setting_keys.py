"""What the keys of `settings.json` mean for syncing."""

from __future__ import annotations

import fnmatch
import functools
import re

from ccsync.support.patterns import lazy

Path = tuple[str, ...]

_MACHINE_BOUND = (
    "permissions.additionalDirectories", "sandbox", "autoMemoryDirectory", "plansDirectory", "claudeMdExcludes",
    "defaultShell", "sshConfigs", "modelOverrides", "minimumVersion", "enabledPlugins.ccsync*",
    "extraKnownMarketplaces.ccsync",
)  # fmt: skip
_CONSENT = (
    "permissions.defaultMode", "skip*PermissionPrompt", "enableAllProjectMcpServers", "crossSessionInbound",
    "disableAllHooks", "cleanupPeriodDays",
)  # fmt: skip
_HELPERS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "otelHeadersHelper",
    "customHeadersHelper",
    "proxyAuthHelper",
)
_ROUTING = (
    *_HELPERS, "forceLogin*", "processWrapper", "modelCatalog*", "downloadsMirrorUrl", "autoUploadSessions",
    "remoteControlAtStartup",
)  # fmt: skip
_ROUTING_VARIABLES = lazy(
    r"""
    ANTHROPIC_(?!BETAS$|(DEFAULT_\w+_|SMALL_FAST_|CUSTOM_)?MODEL(?!\w*REGION))\w*
    | CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC\w*) | CLAUDE_CONFIG_DIR
    | CLAUDE_\w*(_URL|AUTH|PROXY|GATEWAY|PROVIDER|_CERT|_CLIENT_KEY|_API_KEY|CRED|HEADERS|_EXTRA_|TELEMETRY|OTEL)\w*
    | (AWS|AZURE|VERTEX|CLOUD_ML|GCLOUD|CLOUDSDK|GOOGLE_CLOUD|OTEL|SSL_CERT)_\w* | GOOGLE_APPLICATION_CREDENTIALS
    | \w*_PROXY | \w*BETA_TRACING\w* | NODE_EXTRA_CA_CERTS | NODE_TLS_REJECT_UNAUTHORIZED
    """,
    re.I | re.X,
)
_COMMAND_OBJECTS = ("statusLine", "subagentStatusLine", "fileSuggestion")
_RUN_CODE = (*_HELPERS, *_COMMAND_OBJECTS, "hooks", "processWrapper", "enabledPlugins", "extraKnownMarketplaces")
_SETS = ("permissions.allow", "permissions.deny", "permissions.ask", "permissions.additionalDirectories", "hooks.*")
# Objects with required fields. Half of one from each machine would void the whole file.
_WHOLE = (*_COMMAND_OBJECTS, "spinnerVerbs", "spinnerTipsOverride", "extraKnownMarketplaces.*", "modelPicker")

SHELL_FIELDS = ("command", "headersHelper", *_HELPERS)


@functools.cache
def _among(path: Path, patterns: tuple[str, ...], *, or_below: bool = False) -> bool:
    for pattern in (pattern.split(".") for pattern in patterns):
        long_enough = len(path) >= len(pattern) if or_below else len(path) == len(pattern)
        if long_enough and all(map(fnmatch.fnmatchcase, path, pattern)):
            return True
    return False


def is_set(path: Path) -> bool:
    return _among(path, _SETS)


def is_whole(path: Path) -> bool:
    return _among(path, _WHOLE)


def runs_code(path: Path) -> bool:
    return path[0] in _RUN_CODE


def approves_servers(path: Path) -> bool:
    return path[0] == "enabledMcpjsonServers"


def routes(path: Path) -> bool:
    """Whether it decides where prompts, credentials or telemetry go."""
    if path[0] == "env":
        return bool(_ROUTING_VARIABLES.fullmatch("".join(path[1:2])))
    return _among(path, _ROUTING, or_below=True)


def stays_local(path: Path, value: object) -> bool:
    """Unless the user gives it a scope."""
    if path[0] == "extraKnownMarketplaces" and isinstance(value, dict) and isinstance(value.get("source"), dict):
        return value["source"].get("source") in ("directory", "file")
    absolute_rule = path[0] == "permissions" and isinstance(value, str) and re.match(r"\w+\(//", value)
    return bool(absolute_rule) or routes(path) or _among(path, _MACHINE_BOUND + _CONSENT, or_below=True)
