"""The usual run leaves out the tests marked `slow`. `--all` runs them too, and so does choosing by -k, -m or file."""


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow tests too")


def pytest_collection_modifyitems(config, items):
    if not (config.option.all or config.option.keyword or config.option.markexpr or config.option.file_or_dir):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
