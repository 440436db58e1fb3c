"""Tokens that say what they are by their shape."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from ccsync.privacy.masking.placeholders import looks_random
from ccsync.privacy.masking.secret_values import Find, end_of
from ccsync.support.patterns import lazy

_ANY, _DOTTED, _BASE64 = rb"[\w-]{19,}", rb"[\w-]{19,}(?:\.[\w-]+)*", rb"[\w+/=-]{30,}"
# Label, prefixes, body. No body can fail after an unbounded scan, which keeps the time linear.
_FAMILIES = (
    ("github-token", b"ghp_ gho_ ghu_ ghs_ ghr_", rb"[A-Za-z0-9]{30}\w*"),
    ("github-token", b"github_pat_", rb"\w{36,}"),
    ("gitlab-token", b"glpat- glrt- glrtr- gldt- glptt- gloas- glcbt- glagent- glsoat- glimt- glft- glffct-", _DOTTED),
    ("gitlab-token", b"GR1348941", _ANY),
    ("anthropic-key", b"sk-ant-", rb"[\w-]{24,}"),
    ("openai-key", b"sk-proj- sk-svcacct- sk-admin- sk-None-", rb"[\w-]{24,}"),
    ("stripe-key", b"sk_live_ sk_test_ rk_live_ rk_test_ sk_prod_ whsec_", rb"[A-Za-z0-9]{20}(?:[\w+/=]{8,}|\w*)"),
    ("aws-key", b"AKIA ASIA ABIA ACCA", rb"[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    ("aws-key", b"ABSKQmVk bedrock-api-key- IQoJb3JpZ2lu FwoGZXIvYXdz", _BASE64),
    ("google-key", b"AIza", rb"[\w-]{35}(?![\w+/-])"),
    ("google-key", b"GOCSPX- ya29. ya29.c. 1//0", _DOTTED),
    ("slack-token", b"xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- xoxe.xoxp- xoxe.xoxb-", rb"\d[A-Za-z0-9-]{19,}"),
    ("npm-token", b"npm_", rb"[A-Za-z0-9]{36,}"),
    ("pypi-token", b"pypi-AgE", rb"[\w-]{50,}"),
    ("huggingface-token", b"hf_ api_org_", rb"[A-Za-z0-9]{34,}"),
    ("digitalocean-token", b"dop_v1_ doo_v1_ dor_v1_", rb"[0-9a-f]{64,}"),
    ("docker-token", b"dckr_pat_ dckr_oat_ SWMTKN-1-", _ANY),
    ("shopify-token", b"shpat_ shpss_ shpca_ shppa_", rb"[0-9a-fA-F]{32,}"),
    ("sendgrid-key", b"SG.", rb"[\w-]{22}\.[\w-]{43,}"),
    ("age-key", b"AGE-SECRET-KEY-1", rb"[A-Z0-9]{58,}"),
    ("vault-token", b"hvs. hvb. hvr.", _ANY),
    ("atlassian-token", b"ATATT3 ATCTT3 ATBB BBDC-", rb"[\w=-]{28,}"),
    ("encoded-key", b"LS0tLS1CRUdJTi", rb"(?=\w{0,14}(?:UFJJVkFU|BSSVZBVE|QUklWQVR))" + _BASE64),  # PEM in base64
    ("jwt", b"eyJ", rb"[\w-]{7,1000}\.[\w-]{8,}(?:\.[\w-]*){0,3}"),
    ("api-key", b"sk- sk-or-v1- sk_ gsk_ xai- pplx- csk- r8_ nfp_ pnu_ napi_ secret_ key-", rb"[A-Za-z0-9]{32}\w*"),
    ("api-key", b"sbp_ ntn_ sqp_ squ_ sqa_ bkua_ pul- phx_ vcp_ vck_ cfut_ cfat_ duffel_live_", rb"[A-Za-z0-9]{32}\w*"),
    ("api-key", b"lin_api_ glsa_ sntryu_ sntrya_ sb_secret_ sbp_oauth_ tskey- AVNS_", _ANY),
    ("api-key", b"nvapi- pcsk_ lsv2_ tvly- sk-lf- sq0atp- sq0csp- HRKU- fo1_ xkeysib- xsmtpsib- rubygems_ figd_", _ANY),
    ("api-key", b"NRAK- NRII- CCIPAT_ PMAK- CFPAT- pat-na1- pat-eu1- sgp_ apify_api_ CLOJARS_ shippo_live_ p8e-", _ANY),
    ("api-key", b"pscale_tkn_ pscale_pw_ pscale_oauth_ xaat- tr_prod_ tr_dev_ signkey-prod- wandb_v1_", _ANY),
    ("api-key", b"AKCp cmVmdGtu LTAI", rb"[A-Za-z0-9]{20,}"),
    ("databricks-token", b"dapi", rb"[0-9a-f]{32,}(?:-\d)?"),
    ("api-key", b"dp.pt. dp.st. dp.sa. dp.ct. dt0c01. sk.eyJ", rb"(?:\w{2,20}\.)?" + _DOTTED),
    ("api-key", b"sntrys_ glc_ ops_eyJ fm1r_ fm2_ eyJrIjoi eyJhdXRocyI", _BASE64),
    ("api-key", b"access_token$production$", rb"\w{16}\$\w{32}"),
    ("api-key", b"SK", rb"[0-9a-f]{32}\b"),
    ("api-key", b"pat", rb"\w{14}\.[0-9a-f]{64}"),
    # Words start like these, too.
    ("", b"re_ fw_ rnd_ oy2 cio", rb"(?:[A-Za-z0-9]{8}_)?[A-Za-z0-9]{22,43}(?![\w+/=-])"),
    ("", b"EAA sl. sl.u.", rb"[\w-]{60,1500}(?![\w+/=-])"),
)
# Label, a mark that tokens without a prefix have in them or before them, and the token as group 1.
_MARKED = (
    ("telegram-token", b":AA", rb"(\d{8,10}:AA[\w-]{32,})"),
    ("azure-key", b"Q~", rb"([\w~.-]{3}\dQ~[\w~.-]{31,34})"),
    ("api-key", b".atlasv1.", rb"(\w{14}\.atlasv1\.[\w=-]{60,})"),
    ("api-key", b"-us", rb"([0-9a-f]{32}-us\d\d?)\b"),
    ("discord-token", b".G", rb"([MNO][\w-]{23,27}\.G[\w-]{5}\.[\w-]{27,})"),
    ("webhook", b"hook", rb"(?:hooks\.(?:slack|zapier)\.com|/api/webhooks|/IncomingWebhook)/([\w/-]{24,})"),
)
# A token may follow an escape, a colour code or a URL's %3D.
_WORD = lazy(rb"\\u[0-9a-fA-F]{4}|\\[nrtbf]|\[[0-9;]{0,12}[mK]|%[0-9A-F]{2}|(?=(..))[A-Za-z0-9]+")
_MAY_BE_MARKED = lazy(rb"[:./~]|-us\d")
_LONGEST_LEAD, _HEAD = 48, rb"[\w~-]{0,128}"


@cache
def _by_start() -> dict[bytes, list[tuple[str, bytes, bytes]]]:
    families: dict[bytes, list[tuple[str, bytes, bytes]]] = {}
    for label, prefixes, body in _FAMILIES:
        for prefix in prefixes.split():
            families.setdefault(prefix[:2], []).append((label, prefix, body))
    return families


def _is_made_up(body: bytes) -> bool:
    """Manuals write ghp_xxxx…, AKIA…EXAMPLE and glpat-your-token-goes-here."""
    return len(set(body)) <= 6 or body.endswith(b"EXAMPLE") or bool(re.fullmatch(rb"[a-z_.-]+|[A-Z]+_[A-Z_]+", body))


def tokens_at(data: bytes, start: int) -> Iterator[Find]:
    """The tokens that start in or shortly before the long word at `start`. Examples get no label."""
    lead = _LONGEST_LEAD if data[start - 1] in b".$/+;" else 2
    first, last, families = max(0, start - lead), end_of(_HEAD, data, start), _by_start()
    for word in _WORD.finditer(data, first, last):
        for label, prefix, pattern in families.get(word[1], ()):
            at = word.start()
            starts = data.startswith(prefix, at) and (at > first or not at)
            body = starts and re.compile(pattern).match(data, at + len(prefix))
            if body and body.end() > start and (label or looks_random(re.sub("[_-]", "", body[0].decode()))):
                yield at, body.end(), "" if _is_made_up(body[0]) else label or "api-key"
                return
    if not _MAY_BE_MARKED.search(data, start - 1, last + 1):
        return
    first = max(0, start - 80)
    for label, mark, pattern in _MARKED:
        if data.find(mark, first, last + 16) >= 0:
            tokens = re.compile(pattern).finditer(data, first, last + 512)
            yield from ((*t.span(1), label) for t in tokens if t.end() > start and not _is_made_up(t[1][-20:]))
