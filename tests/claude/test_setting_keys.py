"""Which settings decide where prompts, credentials or telemetry go."""

import pytest

from ccsync.claude.setting_keys import routes, stays_local

ROUTING = """
    apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper customHeadersHelper proxyAuthHelper
    forceLoginMethod forceLoginOrgUUID processWrapper modelCatalog modelCatalog.url downloadsMirrorUrl
    autoUploadSessions remoteControlAtStartup
    env.ANTHROPIC_BASE_URL env.ANTHROPIC_API_KEY env.ANTHROPIC_CUSTOM_HEADERS env.ANTHROPIC_BETAS_URL
    env.ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION env.CLAUDE_CODE_USE_BEDROCK env.CLAUDE_CODE_USE_VERTEX
    env.CLAUDE_CONFIG_DIR env.CLAUDE_CODE_OAUTH_TOKEN env.CLAUDE_CODE_CLIENT_CERT env.CLAUDE_CODE_ENABLE_TELEMETRY
    env.AWS_PROFILE env.CLOUD_ML_REGION env.GOOGLE_APPLICATION_CREDENTIALS env.OTEL_EXPORTER_OTLP_ENDPOINT
    env.SSL_CERT_FILE env.HTTPS_PROXY env.https_proxy env.BETA_TRACING_ENDPOINT env.NODE_EXTRA_CA_CERTS
    env.NODE_TLS_REJECT_UNAUTHORIZED env.AWS_PROFILE.below
"""
OTHERS = """
    model theme hooks.Stop statusLine.apiKeyHelper apiKeyHelperNote ANTHROPIC_BASE_URL env env.apiKeyHelper env.EDITOR
    env.ANTHROPIC_MODEL env.ANTHROPIC_BETAS env.ANTHROPIC_DEFAULT_OPUS_MODEL env.ANTHROPIC_SMALL_FAST_MODEL
    env.ANTHROPIC_CUSTOM_MODEL_OPTION env.CLAUDE_CODE_MAX_OUTPUT_TOKENS env.CLAUDE_CODE_USE_POWERSHELL_TOOL
    env.MY_AWS_NOTES env.NO_PROXY_BANNER env.NODE_ENV
"""


@pytest.mark.parametrize("key", ROUTING.split() + OTHERS.split())
def test_a_setting_that_routes_stays_local(key):
    path, expected = tuple(key.split(".")), key in ROUTING.split()
    assert (routes(path), stays_local(path, "value")) == (expected, expected)


@pytest.mark.parametrize("key", ["model", "advisorModel", "env.ANTHROPIC_MODEL", "env.CLAUDE_CODE_SUBAGENT_MODEL"])
def test_only_a_providers_name_for_a_model_stays(key):
    common = ["opus", "opusplan", "sonnet[1m]", "claude-opus-4-6", "claude-sonnet-4-5-20250929"]
    particular = [
        "us.anthropic.claude-opus-4-6-v1:0",
        "claude-opus-4@20250514",
        "arn:aws:bedrock:x",
        "vendor/big",
        "glm-4",
    ]
    assert [name for name in common + particular if stays_local(tuple(key.split(".")), name)] == particular
