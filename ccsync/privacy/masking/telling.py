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
    "(?i)" + "|".join(STOCK) + r"|p[a@]ss(?:w[o0]rd)?|s[e3]cr[e3]t|token|admin|test|example|sample|dummy|fake|default|"
    r"change|replace|qwerty|letmein|insecure|strong|super|local|only|real|your|django|jwt|key|dev|not|foo|abc(?:def)?|"
    r"123(?:4(?:5(?:6(?:78?9?)?)?)?)?|20\d\d|[\W_]"
)
_LEAST_OWN = 6
"""How many characters a value must have besides its stock parts."""
_WORD = lazy(r"(?![A-Za-z]*[^\Waeiouy\d]{5})[A-Za-z][a-z]{0,13}\d{0,2}")
_PLACE = lazy(r"(?i).*://.*|[~.]*/.*|\S+@\S+\.[a-z]+")
_NAME_IN_CODE = lazy(r"(?i)[a-z]+\d{0,3}(?:[_.:/-][a-z]*\d{0,4})+")
_SECRET_NAME = lazy(
    r"(?i)(pass(word|wd|phrase)?|pwd|secret|token|salt|pepper|(^|_)pin)(_(\d+|prod\w*|live|staging|old|new))?$"
)
_PUBLIC_NAME = lazy(r"(?i)public|publishable|(^|_)(id|sha|rev|revision|commit|hash|version|url|host|name)$")


def is_telling(value: str) -> bool:
    """For a value that a detector has found. Names in code are not, since a detector may take one for a password."""
    is_real = is_random(value) or (looks_real(value, password=True) and not _NAME_IN_CODE.fullmatch(value))
    return " " not in value and _is_unusual(value) and (is_real or _is_gibberish(value))


def _is_gibberish(value: str) -> bool:
    return bool(re.fullmatch(r"[a-z]{10,}", value) and re.search(r"[^aeiouy]{6}", value))


def _is_unusual(value: str) -> bool:
    """Ordinary words, stock passwords and addresses are not."""
    if not 8 <= len(value) <= 200 or re.search(r"""[\t-\r"'\\]|\{\{""", value) or is_stand_in(value):
        return False
    return is_random(value) or (
        len(_STOCK_PART.sub("", value)) >= _LEAST_OWN and not (_WORD.fullmatch(value) or _PLACE.fullmatch(value))
    )


def in_env_file(text: str) -> Iterator[str]:
    """The values with a secret's name, the passwords in addresses, and random values that are not named as public."""
    for name, _, value in ASSIGNMENT.findall(text):
        if _SECRET_NAME.search(name) and not re.search("(?i)public", name) and _is_unusual(value):
            yield value
        elif "://" in value or not _PUBLIC_NAME.search(name):
            yield from filter(is_telling, placeholders.hide(value, "env", name)[1].values())
