"""What a file in a checkout is, as far as its name tells."""

from __future__ import annotations

import re

from ccsync.support.patterns import lazy

_CREDENTIAL = lazy(
    r"""
    \.env(rc|[._-](?!(example|sample|template|dist)$).*)? | .*\.env | \.dev\.vars
    | .*\.(key|pem|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|ovpn|keytab|tfvars|secrets?)(\.(json|bak|old))?
    | id_(rsa|dsa|ecdsa|ed25519)[^.]* | \.(netrc|pgpass|npmrc|pypirc|htpasswd|git-credentials|vault.pass.*)
    | .*\.tfstate.* | kubeconfig.* | id_(rsa|dsa|ecdsa|ed25519)\.(txt|bak|old) | pwd?s?\.txt
    | (auth|storage.?state|local\.settings|.*-[0-9a-f]{12})\.json
    """,
    re.I | re.X,
)
_CREDENTIAL_WORD = lazy(
    r"(?i)(?<![a-z])(passw(or)?ds?|secrets?|credentials?|creds|tokens?|(api|private).?keys?|service.?account|cookies|"
    r"recovery.?codes|logins)(?![a-z])"
)
_CREDENTIAL_FOLDER = lazy(r"(?i)(^|/)(\.ssh|\.aws|\.gnupg|\.kube|\.?secrets)/")
_DATA = lazy(
    r"(?i).*\.(log(\.\d+)?|out|dump|har|bak|orig|rej|tmp|swp|pid|min\.js|min\.css|map|[ct]sv\.txt)|nohup\.out|.*~"
)
_DATA_WORD = lazy(r"(?i)(?<![a-z])(dump|export|backup)s?(?![a-z])")
_CODE = frozenset(
    """
    py pyi js jsx mjs cjs ts tsx mts cts vue svelte astro c h cc cpp cxx hh hpp m mm cs fs vb java kt kts scala groovy
    gradle clj cljs go rs zig nim swift dart rb rake php pl pm lua r jl ex exs erl hs ml elm sh bash zsh fish ps1 bat
    cmd css scss sass less proto graphql tf nix cmake mk sol v sv vhd asm s cu prisma csproj fsproj sln
    """.split()  # noqa: SIM905
)
_DOCUMENTS = frozenset("md mdx markdown rst txt adoc org tex html htm svg toml yaml yml po lock".split())  # noqa: SIM905
_KNOWN_NAMES = lazy(
    r"(?i)(make|docker|container|just|gem|rake|proc|jenkins|vagrant)file(\.\w+)?|readme|license|todo|changelog|go\.(mod|sum|work)|"
    r"\.(nvmrc|tool-versions|(python|node|ruby)-version)|(package(-lock)?|composer|deno|[jt]sconfig(\.\w+)?)\.json|\.(git|docker|prettier|eslint)ignore|\.gitattributes|"
    r"\.editorconfig|\.(prettier|eslint)rc.*|\.env\.(example|sample|template|dist)"
)
_MIGRATION = lazy(r"(?i)(^|/)migrat(e|ions?)/.*\.sql$")
_MARKERS = ("__init__.py", "py.typed", ".gitkeep", ".keep")


def kind_of(name: str) -> str:
    """Its ending, or for a dotfile its whole name."""
    last = name.rpartition("/")[2].lower()
    return last if last.startswith(".") else last.rpartition(".")[2] if "." in last else ""


def likeness(name: str) -> str:
    """What two files of a kind share. Those with no ending must share a folder, and a `LICENSE` has no like."""
    folder, _, last = name.rpartition("/")
    return kind_of(name) or (folder + "/" if last.islower() else name + "\0")


def is_credential(name: str) -> bool:
    """`password_reset.py` is code, and `db_password.txt` is not."""
    last = name.rpartition("/")[2]
    is_prose = kind_of(name) in ("md", "mdx", "rst", "html") and not _CREDENTIAL_WORD.fullmatch(last.rpartition(".")[0])
    is_named_so = kind_of(name) not in _CODE and not is_prose and _CREDENTIAL_WORD.search(last)
    return bool(_CREDENTIAL.fullmatch(last) or is_named_so or _CREDENTIAL_FOLDER.search(name))


def is_data(name: str) -> bool:
    """Whatever kinds the repository tracks."""
    last = name.rpartition("/")[2]
    return bool(_DATA.fullmatch(last) or (kind_of(name) not in {*_CODE, "md"} and _DATA_WORD.search(last)))


def is_common(name: str) -> bool:
    kind = kind_of(name)
    is_known = _KNOWN_NAMES.fullmatch(name.rpartition("/")[2]) or _MIGRATION.search(name)
    return kind in _CODE or kind in _DOCUMENTS or is_marker(name) or bool(is_known)


def is_marker(name: str) -> bool:
    """It does its job by being there, and is rightly empty."""
    return name.rpartition("/")[2] in _MARKERS
