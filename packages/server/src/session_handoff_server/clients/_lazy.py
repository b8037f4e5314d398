"""Every hook loads every client's folder, but needs the reader of one at most, and the set-up of none."""

from importlib import import_module
from typing import Any


class Lazy:
    """Stands in for a module of a client's folder, which is imported when something in it is first used."""

    def __init__(self, package: str, module: str) -> None:
        self._name = f"{package}.{module}"

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._name), name)
