"""The installed copy keeps its modules packed in one member, and imports them from there.

Python's own way reads a directory of hundreds of members at each start, and opens the archive again for each module.
"""

from __future__ import annotations

import marshal
import os
import sys
import zipimport
from mmap import ACCESS_READ, mmap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

SOURCE = "ccsync/source.packed"
BYTECODE = f"ccsync/{sys.implementation.cache_tag}-{sys.hexversion:x}.packed"
_FIRST_NAME_ENDS = 5000


def pack(files: dict[str, bytes]) -> bytes:
    listing = "\t".join(f"{name}\t{len(data)}" for name, data in files.items())
    return b"".join([listing.encode(), b"\n", *files.values()])


def unpack(packed: bytes | mmap, start: int = 0) -> dict[str, memoryview]:
    files, end, view = {}, packed.find(b"\n", start) + 1, memoryview(packed)
    listing = packed[start:end].decode().split("\t")
    for name, size in zip(listing[::2], map(int, listing[1::2])):
        files[name], end = view[end : end + size], end + size
    return files


def _bytecode(archive: str) -> dict[str, memoryview]:
    """It is the first member. There is none if another Python installed the copy."""
    with open(archive, "rb") as file:
        # Windows cannot replace a file that is mapped, which would stop an update.
        whole = file.read() if sys.platform == "win32" else mmap(file.fileno(), 0, access=ACCESS_READ)
    name = whole.find(BYTECODE.encode(), 0, _FIRST_NAME_ENDS)
    return unpack(whole, name + len(BYTECODE)) if name >= 0 else {}


class _Importer:
    def __init__(self, archive: zipimport.zipimporter) -> None:
        self._archive, code = archive.archive, _bytecode(archive.archive)
        self._files, self._is_compiled = code or unpack(archive.get_data(SOURCE)), bool(code)

    def get_data(self, path: str) -> bytes:
        """From the program that is running, which an update may have replaced on the disk."""
        return bytes(self._files[os.path.relpath(path, self._archive).replace(os.sep, "/")])

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        for file, folders in ((f"{stem}.py", None), (f"{stem}/__init__.py", list[str]())):
            if file in self._files:
                origin = os.path.join(self._archive, *file.split("/"))
                spec = type(__spec__)(name, self, origin=origin, loader_state=file)  # type: ignore[arg-type]
                spec.has_location, spec.submodule_search_locations = True, folders
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        file = vars(module)["__spec__"].loader_state
        data = self._files[file]
        exec(marshal.loads(data) if self._is_compiled else compile(data, file, "exec", dont_inherit=True), vars(module))


def serve(archive: zipimport.zipimporter) -> None:
    sys.meta_path.insert(0, _Importer(archive))
