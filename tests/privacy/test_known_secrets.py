import pytest

from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.privacy import known_secrets


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_given_secrets_are_read_with_any_line_ends(ending, tmp_path):
    (tmp_path / "secrets.env").write_bytes(ending.join(["\ufeffONE=1", "", "# why", 'export two="a b"', ""]).encode())
    machine = Machine(Config(str(tmp_path), {"machine": "a", "vault": "v", "claude-dir": str(tmp_path)}))
    assert known_secrets.given(machine) == {"ONE": "1", "TWO": "a b"}
