"""The usual run leaves out the tests marked `slow`. `--all` runs them too, and so does choosing by -k, -m or file."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow tests too")
    parser.addoption("--warm", action="store_true", help="with --all, still run commands in forks of one interpreter")


def pytest_collection_modifyitems(config, items):
    if not (config.option.all or config.option.keyword or config.option.markexpr or config.option.file_or_dir):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session")
def lived_in(tmp_path_factory):
    from helpers.household import Household

    made = Household(tmp_path_factory.mktemp("household").resolve())
    yield made
    made.close()


@pytest.fixture
def household(lived_in):
    lived_in.reset()
    return lived_in
