"""Starting and ending quickly, since loading the program is a large part of a short run."""

from __future__ import annotations

import contextlib
import gc
import marshal
import os
import sys
import zipimport
from importlib.machinery import ModuleSpec
from types import ModuleType

BYTECODE = f"ccsync/{sys.implementation.cache_tag}-{sys.hexversion:x}.bytecode"
"""In the installed copy: each module's file name and code, by its name."""


class _Loaded:
    """Imports from one read of the archive. The standard way opens it again for each module, and loads each twice."""

    def __init__(self, standard: zipimport.zipimporter) -> None:
        self._archive, self.get_data = standard.archive, standard.get_data
        self._modules: dict[str, tuple[str, bytes]] = marshal.loads(self.get_data(BYTECODE))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        origin = os.path.join(self._archive, *self._modules[name][0].split("/"))
        spec = ModuleSpec(name, self, origin=origin)  # type: ignore[arg-type]
        spec.has_location = True
        if origin.endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(origin)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        exec(marshal.loads(self._modules[module.__name__][1]), vars(module))


def prepare() -> None:
    # A run makes many objects and few cycles, so looking for cycles often is a waste.
    gc.set_threshold(50_000)
    if isinstance(loader := __spec__.loader, zipimport.zipimporter) and not isinstance(sys.meta_path[0], _Loaded):
        with contextlib.suppress(OSError):  # Another Python made it, or it is not the installed copy.
            sys.meta_path.insert(0, _Loaded(loader))


def leave(status: int) -> None:
    """Without taking the modules apart. Every file has been closed by now."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)
