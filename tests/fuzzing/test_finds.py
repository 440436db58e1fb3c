"""The fuzzer's samples and all that it has found pass its checks."""

import pytest

from fuzzing.targets import FINDS, TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_samples_and_finds(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    check, samples = TARGETS[name]
    assert all(map(check.__wrapped__, samples())), "a sample is refused, so the fuzzer would start outside the parser"
    for path in FINDS.glob(f"{name}-*"):
        check(path.read_bytes())
