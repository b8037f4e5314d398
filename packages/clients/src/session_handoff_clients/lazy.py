"""Every hook loads every client's folder, but needs the reader of one at most, and the set-up of none."""

from importlib import import_module
from typing import Any

from .client import Dialect


class Lazy:
    """Stands in for a module of a client's folder, which is imported when something in it is first used."""

    def __init__(self, package: str, module: str) -> None:
        self._name = f"{package}.{module}"

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._name), name)


def lazy_dialect(package: str) -> Dialect:
    """The functions `read` and `write` of the folder's `hooks` module, which only its own hooks load."""
    hooks = Lazy(package, "hooks")
    return Dialect(lambda payload: hooks.read(payload), lambda kind, reply: hooks.write(kind, reply))
