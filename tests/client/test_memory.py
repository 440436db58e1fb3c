"""The model writes facts on A. What is the model on B sent?"""

import pytest
from helpers.transcripts import slug

from client.stub_model import tool_call

pytestmark = pytest.mark.slow


def test_b_is_told_the_shared_fact_and_warned_off_the_other(model, a, b, app, shop):
    for home, root in ((a, app), (b, shop)):
        home.run("git", "init", "-q", root)
        (root / "api").mkdir()
        home.project(root / "api")
    memory = a.claude_dir / "projects" / slug(app) / "memory"
    written = {
        "kotlin.md": f"---\nname: kotlin\ndescription: language\n---\nKotlin, see {app}/build.kts\n",
        "vpn.md": "---\nname: vpn\ndescription: VPNDETAIL\nscope: a\n---\nVPNBODY\n",
        "brew.md": "---\nname: brew\ndescription: brew\nscope: !a\n---\nBREWBODY\n",
        "MEMORY.md": f"- [Kotlin](kotlin.md) — built in {app}/out\n- [VPN](vpn.md) — VPNHOOK\n- [Brew](brew.md) — "
        "BREWHOOK\n",
    }
    for name, content in written.items():
        a.ask(app / "api", tool_call("Write", file_path=str(memory / name), content=content))
    assert "modified:" in (memory / "vpn.md").read_text()
    a.ccsync("sync")
    b.ccsync("bind", "myapp", shop)
    b.ccsync("init", "--yes")
    b.ccsync("config", "start-budget", "50")

    b.ask(shop / "api", "hello")
    shown = model.shown()
    assert f"built in {shop}/out" in shown and "BREWHOOK" in shown
    assert "`scope: b`" in shown
    assert "VPN (only for: a)" in shown.partition("do not apply here without checking")[2]
    assert not [text for text in ("VPNHOOK", "VPNDETAIL", "VPNBODY", str(app)) if text in shown]
    b.ask(shop, tool_call("Read", file_path=shown.partition("To read it: ")[2].partition("\\n")[0]))
    assert "VPNBODY" in model.tool_result()
    a.ask(app, "hello")
    assert "VPNHOOK" in model.shown() and "BREWHOOK" not in model.shown()
    b.wait_for_worker()
