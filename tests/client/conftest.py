import os
import shutil
import subprocess
import warnings

import pytest

from client.rig import Home, NoClient, install, rest
from client.stub_model import StubModel


def _go_without(reason):
    if os.environ.get("CCSYNC_REQUIRE_CLIENT") == "1":
        pytest.fail(f"CCSYNC_REQUIRE_CLIENT is set, but {reason}", pytrace=False)
    message = f"NOT TESTED WITH THE REAL CLAUDE CODE CLIENT: {reason}"
    warnings.warn(message, stacklevel=2)
    pytest.skip(message)


@pytest.fixture(scope="session")
def client():
    try:
        return install()
    except NoClient as error:
        reason = str(error)
    return _go_without(reason)


@pytest.fixture(scope="session")
def tmux():
    """For a test that opens a `Terminal`."""
    if not shutil.which("tmux"):
        _go_without("tmux is not installed")


@pytest.fixture
def model():
    stub = StubModel()
    yield stub
    stub.close()


@pytest.fixture
def vault(tmp_path):
    """The address of an empty repository."""
    folder = tmp_path / "vault.git"
    subprocess.run(["git", "init", "-q", "--bare", folder], env={"PATH": os.environ["PATH"]}, check=True)
    return folder.as_uri()


@pytest.fixture
def new_home(tmp_path, model, client):
    """Makes a `Home` at a path below the test's folder. ccsync is not set up in it."""
    homes = []

    def make(folder):
        homes.append(Home(tmp_path / folder, model, client))
        return homes[-1]

    yield make
    for home in homes:
        home.close()


@pytest.fixture
def a(new_home, vault):
    home = new_home("home/alex")
    home.ccsync("init", vault, "--id", "a", "--yes", "--no-hooks", "--no-autosync")
    return home


@pytest.fixture
def b(new_home, vault):
    home = new_home("Users/bo")
    home.ccsync("init", vault, "--id", "b", "--yes", "--no-hooks", "--no-autosync")
    return home


@pytest.fixture
def app(a):
    """The project on A. Its key is `myapp`."""
    return a.project(a.path / "projects" / "MyApp")


@pytest.fixture
def shop(b, tmp_path):
    """Where the same project is on B. It is not bound yet."""
    return b.project(tmp_path / "vol" / "Dev" / "My Apps" / "Shop")


@pytest.fixture
def hooked(a, b, shop):
    b.ccsync("bind", "myapp", shop)
    for home in (a, b):
        home.automate()
    yield
    rest(a, b)
