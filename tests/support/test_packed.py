"""The installed copy, which imports from one member of its archive."""

import shutil
import subprocess
import sys
import typing
import zipfile
from pathlib import Path

import pytest

from ccsync import bundle
from ccsync.install import program
from ccsync.support import typed


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("state"))
    program.install(folder)
    return program.path(folder)


def python(home, *words, **variables):
    command = [sys.executable, "-I", "-S", *map(str, words)]
    return subprocess.run(command, env={"HOME": str(home), **variables}, capture_output=True, check=True)


def test_it_builds_the_released_file_again(installed, tmp_path):
    code = "import sys;sys.path.append(sys.argv[1]);from ccsync import bundle;sys.stdout.buffer.write(bundle.build())"
    assert python(tmp_path, "-c", code, installed).stdout == bundle.build()


def test_another_python_runs_it_from_its_source_and_in_any_language(installed, tmp_path):
    with zipfile.ZipFile(installed) as whole, zipfile.ZipFile(tmp_path / "foreign", "w") as foreign:
        foreign.writestr("ccsync/cpython-30-30000f0.packed", b"")
        for name in whole.namelist()[1:]:
            foreign.writestr(name, b"\0\0\r\n" + whole.read(name)[4:] if name.endswith(".pyc") else whole.read(name))
    assert "найдено" in python(tmp_path, tmp_path / "foreign", "search", "x", LANG="ru_RU.UTF-8").stdout.decode()


def test_a_search_loads_nothing_slow(installed, tmp_path):
    def loaded_by(*words):
        times = python(tmp_path, "-X", "importtime", *words).stderr.decode()
        return {line.rpartition("|")[2].strip() for line in times.splitlines()}

    # Python 3.9 itself loads `typing` to run any archive.
    with zipfile.ZipFile(tmp_path / "empty", "w") as empty:
        empty.writestr("__main__.py", "")
    python(tmp_path, installed, "search", "x")
    loaded = loaded_by(installed, "search", "x") - loaded_by(tmp_path / "empty")
    assert "_sqlite3" in loaded and not loaded & {"argparse", "typing", "hashlib", "subprocess"}


def test_a_named_tuple_is_what_typing_makes():
    def declared(base):
        class Span(base):
            """From and to."""

            start: "int"
            end: "int" = 9

            @property
            def size(self):
                return self.end - self.start

        return Span._fields, Span.__doc__, Span(2).size, repr(Span(2)._replace(end=3)), Span(1, 2) == (1, 2)

    assert declared(typed.NamedTuple) == declared(typing.NamedTuple)


def test_it_still_translates_once_an_update_has_replaced_it(installed, tmp_path):
    code = """import os, sys
sys.path.append(sys.argv[1])
from ccsync.support import text
os.remove(sys.argv[1])
sys.stdout.buffer.write(text.localised(text.Text("None found.")).encode())"""
    assert "найдено" in python(tmp_path, "-c", code, shutil.copy(installed, tmp_path), LANG="ru").stdout.decode()


def test_damage_to_one_module_is_noticed(installed, tmp_path):
    whole = Path(installed).read_bytes()
    (tmp_path / "damaged").write_bytes(whole[:500_000] + bytes(64) + whole[500_064:])
    assert program.is_damaged(str(tmp_path / "damaged")) and not program.is_damaged(installed)
