"""Which secrets can be told by their value alone, so that masking them everywhere mangles no other text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ccsync.privacy.masking import placeholders
from ccsync.privacy.masking.secret_values import is_random, is_stand_in, looks_real
from ccsync.support.patterns import lazy

ASSIGNMENT = lazy(r"""^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(["']?)(.*?)\2(?:[ \t]+#.*)?[ \t\r]*$""", re.M)
ENV_FILE = lazy(r"(.*[/\\])?(\.env(rc|\.(?!example|sample|template|dist)[\w.-]+)?|[\w-]+\.env)")
STOCK = ("postgres", "password", "changeme", "rabbitmq", "minioadmin", "keycloak", "localhost", "development")
_STOCK_PART = lazy(
    r"(?i)pass|p[a@]ssw|s[e3]cr[e3]t|token|admin|test|example|sample|dummy|fake|default|change|qwerty|letmein|"
    r"1234|abc123|abcdef|foo|" + "|".join(STOCK)
)
_NAME_OR_PLACE = lazy(r"(?i)[a-z]+\d{0,3}(?:[_.:/-][a-z]*\d{0,4})+|[a-z]+\d{1,2}|.*://.*|[~.]*/.*|\S+@\S+\.[a-z]+")
_PUBLIC = lazy(r"(?i)public|publishable|(^|_)(id|sha|commit|hash|version|url|host|name)$")


def is_telling(value: str) -> bool:
    """Ordinary words, stock passwords, names in code and addresses are not."""
    if not 8 <= len(value) <= 200 or re.search(r"""[\s"'\\]|\{\{""", value) or is_stand_in(value):
        return False
    if is_random(value):
        return True
    return looks_real(value, password=True) and not (_STOCK_PART.search(value) or _NAME_OR_PLACE.fullmatch(value))


def in_env_file(text: str) -> Iterator[str]:
    """The values with a secret's name, the passwords in addresses, and random values that are not named as public."""
    for name, _, value in ASSIGNMENT.findall(text):
        yield from (
            placeholders.hide(value, "env", name)[1].values() if not _PUBLIC.search(name) or "://" in value else ()
        )
        yield from [value] if re.search("(?i)salt|pepper|seed|pin$", name) else ()
