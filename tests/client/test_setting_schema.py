"""The table of settings that void the file, held against the client. `claude doctor` judges many keys in one run."""

import json
import re

import pytest

from ccsync.claude.setting_schema import KEYS, accepts

pytestmark = pytest.mark.slow

LENIENT = [
    "theme",
    "effortLevel",
    "editorMode",
    "extraKnownMarketplaces",
    "subagentStatusLine",
    "teammateMode",
    "novel",
]
COMMAND = {"type": "command", "command": "true"}
SSH = {"id": "i", "name": "n", "sshHost": "h"}


def guards(*hooks):
    return [{"PreToolUse": [{"hooks": [hook]}]} for hook in hooks]


def each(fields, *values):
    return [dict.fromkeys(fields.split(), value) for value in values]


CASES = {
    "allowedChannelPlugins": [[{"marketplace": "m", "plugin": "p"}], [{"plugin": "p"}]],
    "attribution": [{"commit": "", "pr": "", "sessionUrl": False}, {"pr": 1}, {"sessionUrl": "x"}],
    "autoMode": each("allow soft_deny hard_deny environment", ["x"], "x", [1]),
    "autoUpdatesChannel": ["latest", "stable", "rc"],
    "blockedMarketplaces": [[{"source": "github", "repo": "a/b"}], [{}]],
    "cleanupPeriodDays": [1.0, 0, 3650, 1e30],
    "daemonColdStart": ["transient", "ask"],
    "defaultShell": ["bash", "powershell"],
    "defaultView": ["chat", "transcript"],
    "disableAutoMode": ["disable"],
    "enabledPlugins": each("a@b", True, ["1"], "yes", [1], None),
    "env": each("A", "x", 1, None, {}),
    "feedbackDrafts": ["notify", "quiet", "off"],
    "feedbackSurveyRate": [0, 1, -1],
    "fileSuggestion": [COMMAND, {"type": "command"}],
    "hooks": [
        {"Stop": [{"hooks": [{"type": "command"}]}], "Novel": 1},
        {"PermissionRequest": [{"matcher": 1, "hooks": [COMMAND]}]},
        *guards(
            {**COMMAND, "args": [], "timeout": 0.5, "async": False, "shell": "bash", "novel": 1},
            {"type": "command"},
            {"type": "novel"},
            {**COMMAND, "timeout": "5"},
            {"type": "agent", "prompt": "p"},
            {"type": "http", "url": "http://127.0.0.1/", "headers": {"A": "b"}},
            {"type": "mcp_tool", "server": "s", "tool": "t"},
        ),
    ],
    "modelOverrides": each("m", "x", 1),
    "parentSettingsBehavior": ["first-wins", "merge"],
    "permissions": [
        *each("defaultMode", "manual", "dontAsk", "auto", "novel"),
        *each("allow deny ask", [1, "x("], "Bash"),
        *each("additionalDirectories", [1]),
        *each("disableBypassPermissionsMode", "disable", True),
    ],
    "pluginConfigs": each(
        "a@b", {}, 1, {"options": {"a": 1, "b": ["x"], "c": True}}, {"options": {"a": None}}, {"mcpServers": {"s": {}}}
    ),
    "remote": each("defaultEnvironmentId", "x", 1),
    "sandbox": [
        *each("enabled", False, "no"),
        *each("network", {"allowedDomains": ["x"], "httpProxyPort": 1}, {"allowLocalBinding": 1}),
        *each("filesystem", {"denyRead": ["x"]}, {"denyRead": "x"}),
        *each("ignoreViolations", {"*": ["x"]}, {"*": "x"}),
    ],
    "skillListingBudgetFraction": [0, 1],
    "skillOverrides": each("s", "on", "name-only", "user-invocable-only", "off", False),
    "spinnerVerbs": [{"mode": "append", "verbs": []}, {"mode": "replace", "verbs": ["x"]}, {"verbs": []}],
    "sshConfigs": [[{**SSH, "sshPort": 22}], [{**SSH, "sshPort": "22"}], [{"id": "i"}]],
    "statusLine": [{**COMMAND, "padding": 0, "refreshInterval": "x"}, {"command": "x"}, {**COMMAND, "padding": "0"}],
    "totalTokensReminder": ["off", "infinite", "fixed", "countdown", "padded-countdown"],
    "tui": ["default", "fullscreen"],
    "voice": [*each("mode", "hold", "tap", "x"), {"enabled": 1}],
    "workflowSizeGuideline": ["unrestricted", "small", "medium", "large"],
    "worktree": [*each("baseRef", "fresh", "head", "x"), *each("sparsePaths symlinkDirectories", ["x"], "x")],
}
FILES = [
    *(dict.fromkeys([*KEYS, *LENIENT], value) for value in (None, True, False, "true", "x", 2, 0.5, ["x"], [1], {})),
    *(
        {key: values[index] for key, values in CASES.items() if index < len(values)}
        for index in range(max(map(len, CASES.values())))
    ),
]


@pytest.mark.parametrize("index", range(len(FILES)))
def test_the_table_refuses_the_keys_that_the_client_refuses(new_home, index):
    home, settings = new_home("home"), FILES[index]
    (home.claude_dir / "settings.json").write_text(json.dumps(settings))
    report = home.run(home.client, "doctor", cwd=home.project(home.path / "work"))
    errors = re.findall(r"settings\.json › ([\w$]+)\S*: (.*)", report)
    refused = {
        key for key, why in errors if "nothing it sits in" in why or not re.search("ignored|skipped|removed", why)
    }
    ours = {key for key, value in settings.items() if not accepts({key: value})}
    assert ours == refused, f"refused only by us: {sorted(ours - refused)}, only by the client: {refused - ours}"


@pytest.mark.parametrize(
    "settings",
    [
        {"model": None},
        {"hooks": [{"hooks": []}]},
        {"hooks": guards({"type": "command"})[0]},
        {"hooks": {"Stop": 1}, "permissions": {"deny": [1, "x("]}, "extraKnownMarketplaces": {"a": {}}, "theme": 1},
    ],
)
def test_what_is_refused_voids_the_file_and_what_is_skipped_does_not(model, new_home, settings):
    home = new_home("home")
    (home.claude_dir / "settings.json").write_text(json.dumps({**settings, "env": {"ANTHROPIC_MODEL": "canary"}}))
    home.ask(home.project(home.path / "work"), "hello")
    assert (model.turns[-1]["model"] == "canary") == accepts(settings)
