"""Whether a repository can be read by anyone."""

from __future__ import annotations

import os

from ccsync.rules import remotes
from ccsync.support.text import Text
from ccsync.vault.git.process import Git

_PATIENCE = 5
_NO_CREDENTIALS = ("http.sslcainfo", "http.sslcapath", "http.sslbackend", "http.sslverify", "http.proxy")


def public_address(git: Git, url: str) -> str | None:
    """Where it answers a stranger. Hosts serve a repository that is used over ssh over https too."""

    def expanded(address: str) -> str:
        return git.run("ls-remote", "--get-url", "--", address).output.strip() or address

    if not (address := remotes.web_address(expanded(url))):
        return None
    if not remotes.is_ssh(expanded(address)):
        address = remotes.without_password(expanded(address))
    listed = (line.partition(" ") for line in git.run("config", "--get-urlmatch", "http", address).output.splitlines())
    settings = [f"{key}={value}" for key, _, value in listed if key in _NO_CREDENTIALS]
    nowhere = os.path.join(git.directory, "no-home")
    stranger = Git(nowhere, patience=_PATIENCE).at(git.directory, *settings)
    for name in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_COUNT", "GIT_SSL_CERT", "GIT_SSL_KEY", "SSH_ASKPASS", "NETRC"):
        stranger = stranger.only_with(name, None)
    for name, value in (("HOME", nowhere), ("XDG_CONFIG_HOME", nowhere), ("GIT_CONFIG_NOSYSTEM", "1")):
        stranger = stranger.only_with(name, value)
    return None if stranger.connect("ls-remote", "--", address).status else address


def warning(address: str) -> Text:
    return Text(
        "Anyone can read {url} without logging in, and so could read your conversations. Make the repository private.",
        url=address,
    )
