"""Git remote addresses, reduced to what says that two checkouts are one repository."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ccsync.support.patterns import lazy

_URL = lazy(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?(\[[^\]]*\]|[^/:]*)(?::\d*)?(/[^?#]*)?(?:[?#].*)?", re.I)
_SCP = lazy(r"(?:[^/]*@)?([^/\\:]{2,}):(.*)")
_HELPER = lazy(r"^[\w+.-]+::")
_PASSWORD_WITH_SLASH = lazy(r"://[^/\s:@]*:[^/\s@]*/[^\s@]*@")
# The large hosts give one repository several addresses.
_SAME_HOST = (
    (r"^(?:ssh|altssh|www)\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    (r"^ssh\.(dev\.azure\.com)/v3/([^/]+/[^/]+)/", r"\1/\2/_git/"),
)


def normalise(url: str) -> str | None:
    """`host/owner/name` without scheme, user, password or port. None for a relative path, which names nothing."""
    url = _HELPER.sub("", _PASSWORD_WITH_SLASH.sub("://", url.strip(), 1))
    if match := (_URL if "://" in url else _SCP).fullmatch(url):
        address = f"{match[1]}/{(match[2] or '').lstrip('/')}"
    elif re.match(r"/|[A-Za-z]:[\\/]|\\\\", url):
        address = url.replace("\\", "/")
    else:
        return None
    address = address.lower()
    for alias, usual in _SAME_HOST:
        address = re.sub(alias, usual, address)
    return address.rstrip("/").removesuffix(".git").rstrip("/") or None


def is_ssh(url: str) -> bool:
    return url.lower().startswith(("ssh://", "git+ssh://")) or ("://" not in url and bool(_SCP.fullmatch(url)))


def with_real_host(url: str, real_host: Callable[[str], str]) -> list[str]:
    """The address with its ssh alias resolved, and as it is. A number may differ by network, so it comes second."""
    match = (_URL if "://" in url else _SCP).fullmatch(url) if is_ssh(url) else None
    if not match or (host := real_host(match[1])) == match[1]:
        return [url]
    resolved = url[: match.start(1)] + host + url[match.end(1) :]
    return [url, resolved] if re.fullmatch(r"[\d.]+|.*:.*|localhost", host) else [resolved, url]


def web_address(url: str) -> str | None:
    """Where the repository would be served over http, with no user. A plain path on a server has no such place."""
    if url.lower().startswith(("http://", "https://")):
        return without_password(url)
    match = (_URL if "://" in url else _SCP).fullmatch(url) if is_ssh(url) else None
    path = (match[2] or "").removeprefix("/" if "://" in url else "") if match else ""
    if not match or not path or path.startswith(("/", "~")) or match[1] in ("localhost", "127.0.0.1", "[::1]"):
        return None
    address = f"{match[1]}/{path}"
    for alias, usual in _SAME_HOST:
        address = re.sub(alias, usual, address)
    return f"https://{address}"


def match(one: Sequence[str], other: Sequence[str]) -> bool:
    """Each list has its main remote first. Two forks that share only an upstream do not match."""
    return bool(one and other) and (one[0] in other or other[0] in one)


def without_password(text: str) -> str:
    """A token can stand in either half of an HTTP address's user part, so all of it goes."""
    text = _PASSWORD_WITH_SLASH.sub("://", text)
    return re.sub(r"(https?://)[^/\s]*@|(://[^/\s:@]*):[^/\s]*(?=@)", lambda found: found[1] or found[2], text)
