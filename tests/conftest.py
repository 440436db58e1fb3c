"""The usual run leaves out those marked `slow` or `further`. `--all` runs them, as does choosing by -k, -m or file."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow tests too")
    parser.addoption("--further", action="store_true", help="leave out only the slow tests")
    parser.addoption("--warm", action="store_true", help="with --all, still run commands in forks of one interpreter")


def pytest_collection_modifyitems(config, items):
    if not (config.option.all or config.option.keyword or config.option.markexpr or config.option.file_or_dir):
        left_out = ("slow",) if config.option.further else ("slow", "further")
        config.hook.pytest_deselected(items=[item for item in items if any(map(item.get_closest_marker, left_out))])
        items[:] = [item for item in items if not any(map(item.get_closest_marker, left_out))]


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
