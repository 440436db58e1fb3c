"""Which values the client accepts in `settings.json`. One that it does not voids the whole file.

Only what voids the file is listed. The client ignores unknown keys, and skips or coerces bad values of many known ones
(`env`, `theme`, permission rules, marketplaces, most hooks).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ccsync.support.files import Json

Check = Callable[[Any], bool]


def _a(*kinds: type) -> Check:
    return lambda value: type(value) in kinds


def _one_of(words: str) -> Check:
    return lambda value: value in words.split()


def _either(*checks: Check) -> Check:
    return lambda value: any(check(value) for check in checks)


def _list_of(check: Check) -> Check:
    return lambda value: isinstance(value, list) and all(map(check, value))


def _map_of(check: Check) -> Check:
    return lambda value: isinstance(value, dict) and all(map(check, value.values()))


def _number(within: Callable[[float], bool]) -> Check:
    return lambda value: type(value) in (int, float) and within(value)


def _by_key(fields: dict[str, Check]) -> dict[str, Check]:
    return {key: check for keys, check in fields.items() for key in keys.split()}


def _object(fields: dict[str, Check], required: str = "") -> Check:
    """One entry of `fields` can name several keys, with spaces between them."""
    checks = _by_key(fields)
    return lambda value: (
        isinstance(value, dict)
        and all(key in value for key in required.split())
        and all(checks[key](item) for key, item in value.items() if key in checks)
    )


_TEXT, _FLAG, _NUMBER, _LIST, _OBJECT = _a(str), _a(bool), _a(int, float), _a(list), _a(dict)
_TEXTS = _list_of(_TEXT)
_COUNT = _number(lambda number: 0 < number < 2**53 and number % 1 == 0)
_OPTIONS = _map_of(_either(_TEXT, _NUMBER, _FLAG, _TEXTS))


def _hook(kinds: str, required: str, fields: dict[str, Check]) -> Check:
    common = {"type": _one_of(kinds), "timeout": _number(lambda seconds: seconds > 0), "once": _FLAG}
    return _object({**common, f"if statusMessage {required}": _TEXT, **fields}, f"type {required}")


_HOOK = _either(
    _hook("command", "command", {"args": _TEXTS, "async asyncRewake": _FLAG, "shell": _one_of("bash powershell")}),
    _hook("prompt agent", "prompt", {"model": _TEXT}),
    _hook("http", "url", {"headers": _map_of(_TEXT), "allowedEnvVars": _TEXTS}),
    _hook("mcp_tool", "server tool", {"input": _OBJECT}),
)
# These two events can guard permissions, so the client does not go on without one of their hooks.
_GUARDS = _object(
    {"PreToolUse PermissionRequest": _list_of(_object({"matcher": _TEXT, "hooks": _list_of(_HOOK)}, "hooks"))}
)

KEYS = _by_key({
    """$schema advisorModel agent apiKeyHelper attributionProject autoMemoryDirectory awsAuthRefresh awsCredentialExport
    claudeMd customHeadersHelper downloadsMirrorUrl gcpAuthRefresh language minimumVersion model modelCatalogPublicKey
    modelCatalogUrl otelHeadersHelper outputStyle plansDirectory pluginTrustMessage prUrlTemplate processWrapper
    proxyAuthHelper requiredMaximumVersion requiredMinimumVersion timeFormat timeZone""": _TEXT,
    """agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowManagedHooksOnly
    allowManagedMcpServersOnly allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin
    alwaysThinkingEnabled autoCompactEnabled autoContinueAtUsageLimit autoDreamEnabled autoMemoryEnabled
    autoScrollEnabled autoUploadSessions awaySummaryEnabled axScreenReader bashEditDiffEnabled channelsEnabled
    disableAgentView disableAllHooks disableArtifact disableBundledSkills disableClaudeAiConnectors
    disableCommandPluginSources disableDirectMcpSkills disableMcpEvents disableRemoteControl disableReplyCheck
    disableSideloadFlags disableSkillShellExecution disableWorkflows doneMeansMerged emojiCompletionEnabled
    enableAllProjectMcpServers enableArtifact enableWorkflows enforceAvailableModels fastMode fastModePerSessionOptIn
    fileCheckpointingEnabled forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy includeGitInstructions
    inputNeededNotifEnabled isolatePeerMachines precomputeCompactionEnabled prefersReducedMotion promptSuggestionEnabled
    remoteControlAtStartup respectGitignore respondToBashCommands showClearContextOnPlanAccept showMessageTimestamps
    showThinkingSummaries showTurnDuration skipAutoPermissionPrompt skipDangerousModePermissionPrompt
    skipWebFetchPreflight skipWorkflowUsageWarning spinnerTipsEnabled switchModelsOnFlag syncClaudeAiPlugins
    syncClaudeAiSkills syntaxHighlightingDisabled terminalProgressBarEnabled terminalTitleFromRename todoFeatureEnabled
    totalTokensReminderAfterUserTurn useAutoModeDuringPlan verbose voiceEnabled wheelScrollAccelerationEnabled
    workflowKeywordTriggerEnabled wslInheritsWindowsSettings""": _FLAG,
    """allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements fallbackModel httpHookAllowedEnvVars
    pluginSuggestionMarketplaces""": _TEXTS,
    "disabledMcpjsonServers enabledMcpjsonServers": _either(_TEXT, _TEXTS),
    "cleanupPeriodDays skillListingMaxDescChars totalTokensReminderBudget": _COUNT,
    "allowedAdminConsoleOrgUUIDs forceLoginOrgUUID": _either(_TEXT, _TEXTS),
    "blockedMarketplaces strictKnownMarketplaces": _list_of(_object({"source": _TEXT}, "source")),
    "breakReminder env quietHours remoteTools": _OBJECT,
    "feedbackSurveyRate": _number(lambda share: 0 <= share <= 1),
    "skillListingBudgetFraction": _number(lambda share: 0 < share <= 1),
    "autoUpdatesChannel": _one_of("latest stable rc"),
    "daemonColdStart": _one_of("transient ask"),
    "defaultShell": _one_of("bash powershell"),
    "defaultView": _one_of("chat transcript"),
    "disableAutoMode": _one_of("disable"),
    "disableDeepLinkRegistration": _either(_FLAG, _one_of("disable")),
    "feedbackDrafts": _one_of("notify quiet off"),
    "managedSourcesBehavior parentSettingsBehavior": _one_of("first-wins merge"),
    "totalTokensReminder": _one_of("off infinite fixed countdown padded-countdown"),
    "tui": _one_of("default fullscreen"),
    "workflowSizeGuideline": _one_of("unrestricted small medium large"),
    "allowedChannelPlugins": _list_of(_object({"marketplace plugin": _TEXT}, "marketplace plugin")),
    "attribution": _either(_FLAG, _object({"commit pr": _TEXT, "sessionUrl": _FLAG})),
    "autoMode": _object({"allow soft_deny hard_deny environment": _TEXTS}),
    "enabledPlugins": _map_of(_either(_FLAG, _TEXTS)),
    "fileSuggestion": _object({"type": _one_of("command"), "command": _TEXT}, "type command"),
    "hooks": lambda value: _GUARDS(value) if isinstance(value, dict) else not _list_holds_hooks(value),
    "modelOverrides": _map_of(_TEXT),
    "permissions": _object({
        "allow deny ask": _LIST,
        "additionalDirectories": _TEXTS,
        "defaultMode": _one_of("acceptEdits auto bypassPermissions default dontAsk manual plan"),
        "disableAutoMode disableBypassPermissionsMode": _one_of("disable"),
    }),
    "pluginConfigs": _map_of(_object({"options": _OPTIONS, "mcpServers": _map_of(_OPTIONS)})),
    "remote": _object({"defaultEnvironmentId": _TEXT}),
    "sandbox": _object({
        "enabled failIfUnavailable autoAllowBashIfSandboxed allowUnsandboxedCommands enableWeakerNestedSandbox": _FLAG,
        "excludedCommands": _TEXTS,
        "ignoreViolations": _map_of(_TEXTS),
        "filesystem": _object({"allowRead allowWrite denyRead denyWrite": _TEXTS}),
        "network": _object({
            "allowedDomains deniedDomains allowUnixSockets allowMachLookup": _TEXTS,
            "allowAllUnixSockets allowLocalBinding": _FLAG,
            "httpProxyPort socksProxyPort": _NUMBER,
        }),
    }),
    "skillOverrides": _map_of(_one_of("on name-only user-invocable-only off")),
    "spinnerVerbs": _object({"mode": _one_of("append replace"), "verbs": _TEXTS}, "mode verbs"),
    "sshConfigs": _list_of(
        _object({"id name sshHost sshIdentityFile startDirectory": _TEXT, "sshPort": _NUMBER}, "id name sshHost")
    ),
    "statusLine": _object(
        {"type": _one_of("command"), "command": _TEXT, "padding": _NUMBER, "hideVimModeIndicator": _FLAG},
        "type command",
    ),
    "voice": _object({"enabled autoSubmit": _FLAG, "mode": _one_of("hold tap")}),
    "worktree": _object({"symlinkDirectories sparsePaths": _TEXTS, "baseRef": _one_of("fresh head")}),
})  # fmt: skip
_NULL_MEANS_UNSET = """allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly
    autoContinueAtUsageLimit autoUploadSessions blockedMarketplaces channelsEnabled disableAgentView disableArtifact
    disableAutoMode disableBundledSkills disableClaudeAiConnectors disableCommandPluginSources
    disableDeepLinkRegistration disableDirectMcpSkills disableMcpEvents disableRemoteControl disableSideloadFlags
    disableSkillShellExecution disableWorkflows enableAllProjectMcpServers enableArtifact enableWorkflows
    enforceAvailableModels fastModePerSessionOptIn feedbackDrafts fileCheckpointingEnabled isolatePeerMachines
    remoteControlAtStartup skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight
    skipWorkflowUsageWarning strictKnownMarketplaces syncClaudeAiPlugins syncClaudeAiSkills useAutoModeDuringPlan"""
KEYS.update({key: _either(_a(type(None)), KEYS[key]) for key in _NULL_MEANS_UNSET.split()})


def _list_holds_hooks(value: Any) -> bool:
    """With no event named, any of them might be a guard."""
    return isinstance(value, list) and any(isinstance(group, dict) and "hooks" in group for group in value)


def accepts(settings: Json) -> bool:
    """`settings` is a whole file or any part of one, such as `{"permissions": {"allow": ["Bash"]}}`."""
    return all(KEYS[key](value) for key, value in settings.items() if key in KEYS)
