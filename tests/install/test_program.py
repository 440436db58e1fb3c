"""The installed copy, which carries its own bytecode."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ccsync import bundle
from ccsync.install import program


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
        for name in whole.namelist():
            foreign.writestr(name, b"\0\0\r\n" + whole.read(name)[4:] if name.endswith(".pyc") else whole.read(name))
    assert "найдено" in python(tmp_path, tmp_path / "foreign", "search", "x", LANG="ru_RU.UTF-8").stdout.decode()


def test_damage_to_one_module_is_noticed(installed, tmp_path):
    whole = Path(installed).read_bytes()
    (tmp_path / "damaged").write_bytes(whole[:500_000] + bytes(64) + whole[500_064:])
    assert program.is_damaged(str(tmp_path / "damaged")) and not program.is_damaged(installed)


def test_a_copy_whose_bytecode_is_damaged_mends_itself_from_its_source(installed, tmp_path):
    whole, copy = Path(installed).read_bytes(), Path(program.path(str(tmp_path)))
    place = whole.index(b"Not in sync: ", whole.index(b"ccsync/commands/verdict.pyc"))
    copy.parent.mkdir()
    copy.write_bytes(whole[:place] + b"Now" + whole[place + 3 :])
    code = "import sys;sys.path.append(sys.argv[1]);from ccsync.install import program;program.install(sys.argv[2])"
    python(tmp_path, "-c", code, copy, tmp_path)
    assert b"Now in sync" not in copy.read_bytes() and not program.is_damaged(str(copy))
