"""Masks, files that git ignores, and the keys of the settings, against the real client and its SDK."""

import json
import re
import subprocess
import tarfile

import pytest

from ccsync.claude import setting_keys
from client.rig import VERSION, rest
from client.stub_model import tool_call

pytestmark = pytest.mark.slow


def test_a_model_is_told_of_masks_and_cannot_write_one(model, a, b, app, shop, hooked):
    source = 'DB = "postgres://app:Zq8vN2mXp4Lk9Rt7@db/app"\n'
    for folder in (app, shop):
        (folder / "db.py").write_text(source)
    session = a.ask(app, tool_call("Read", file_path=str(app / "db.py")))
    assert "is a mask" not in model.shown()
    rest(a)
    b.ccsync("pull")
    b.ask(shop, "go on", "--resume", session)
    assert "is a mask that stands for a secret" in model.shown()
    as_shown = source.replace("Zq8vN2mXp4Lk9Rt7", re.search(r"postgres://app:(.*?)@db", model.shown())[1])
    rest(b)
    b.ask(shop, tool_call("Write", file_path=str(shop / "new.py"), content=as_shown), "--resume", session)
    assert "Read the file again" in model.shown()
    assert not (shop / "new.py").exists()
    b.ask(shop, tool_call("Write", file_path=str(shop / "new.py"), content="pass\n"), "--resume", session)
    assert (shop / "new.py").read_text() == "pass\n"


def test_a_file_that_git_ignores_neither_leaves_nor_is_rewound_elsewhere(a, b, app, shop, tmp_path):
    for home, folder in ((a, app), (b, shop)):
        home.env["CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING"] = "1"
        home.run("git", "init", "-q", cwd=folder)
        (folder / ".gitignore").write_text("local.ini\n")
    (app / "local.ini").write_text("debug=0\n" + "# more\n" * 30 + "PLUM\n")
    (shop / "local.ini").write_text("of b\n")
    b.ccsync("bind", "myapp", shop)
    session = a.ask(app, tool_call("Read", file_path=str(app / "local.ini"), limit=1))
    edit = tool_call("Edit", file_path=str(app / "local.ini"), old_string="debug=0", new_string="debug=1")
    a.ask(app, edit, "--resume", session)
    assert list(a.claude_dir.glob(f"file-history/{session}/*"))
    a.ccsync("sync")
    b.ccsync("sync")
    everything = ["git", "-C", tmp_path / "vault.git", "cat-file", "--batch-all-objects", "--batch"]
    assert b"PLUM" not in subprocess.run(everything, env=a.env, capture_output=True, check=True).stdout
    records = map(json.loads, b.transcript(session).read_bytes().splitlines())
    prompts = [each for each in records if each.get("type") == "user" and isinstance(each["message"]["content"], str)]
    b.run(b.client, "-p", "--resume", session, "--rewind-files", prompts[-1]["uuid"], cwd=shop)
    assert (shop / "local.ini").read_text() == "of b\n"


def test_every_key_of_the_sdks_settings_is_classified(client, tmp_path):
    """The SDK is numbered as the client that it goes with, so a newer client brings its new keys here."""
    package = f"@anthropic-ai/claude-agent-sdk@0.3.{VERSION.rpartition('.')[2]}"
    subprocess.run(["npm", "pack", "--silent", package], cwd=tmp_path, capture_output=True, check=True)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as archive:
        types = archive.extractfile("package/sdk.d.ts").read().decode().replace("\r", "")
    body = re.search(r"(?ms)^[\w ]*interface Settings \{$(.*?)^\}", types)[1]
    keys = re.findall(r"(?m)^    ([\w$]+)\??:", body)
    assert len(keys) > 100
    assert [key for key in keys if not setting_keys.is_known(key)] == []
