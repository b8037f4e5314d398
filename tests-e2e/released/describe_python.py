"""Describes what packages export, under the paths by which a caller imports it.

Signatures come from the live objects, so moving a definition or renaming a type alias changes nothing.
Griffe lists the modules and the members, since only the source shows what `__init__` assigns.
"""

import inspect
from collections.abc import Iterator
from importlib import import_module
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import griffe
from pydantic import BaseModel

from compatibility import Facts, Interface
from describe_json import describe_schema

_PROTOCOL_METHODS = {"__call__", "__contains__", "__enter__", "__exit__", "__iter__", "__len__"}


def describe_packages(*packages: str, internal: tuple[str, ...] = ()) -> Interface:
    """A subject for each exported name, and for each of its members and parameters.

    An `internal` package exports nothing, but may define a name that another exports.
    """
    return _Describer(packages, internal).describe()


class _Describer:
    def __init__(self, packages: tuple[str, ...], internal: tuple[str, ...]) -> None:
        self.sources: dict[str, Any] = {package: griffe.load(package) for package in (*packages, *internal)}
        self.exports = dict(export for package in packages for export in _exports(self.sources[package]))
        self.interface: Interface = {}

    def describe(self) -> Interface:
        for path, value in self.exports.items():
            if inspect.isclass(value):
                self._class(path, value)
            elif get_origin(value) is Literal:
                self.interface[path] = _choices(value)
            elif callable(value):
                self._function(path, value)
            else:
                self.interface[path] = {"returns": [type(value).__name__]}
        return self.interface

    def _class(self, path: str, cls: type) -> None:
        self._members(path, cls)
        if issubclass(cls, BaseModel):
            self.interface |= describe_schema(path, cls.model_json_schema())
        elif issubclass(cls, Exception):
            self.interface[path] = {}
        else:
            is_named_tuple = issubclass(cls, tuple)
            hints = self._hints(cls if is_named_tuple else inspect.getattr_static(cls, "__init__"))
            self._parameters(path, list(inspect.signature(cls).parameters.values()), hints)
        # `except` and `isinstance` depend on the bases that a caller can name.
        bases = [base for base in cls.__mro__[1:-1] if not self._is_private(base)]
        self.interface[path].setdefault("offers", []).extend(base.__name__ for base in bases)

    def _members(self, path: str, cls: type) -> None:
        for name in self._member_names(cls):
            member = inspect.getattr_static(cls, name, None)
            if isinstance(member, staticmethod):
                self._function(f"{path}.{name}", member.__func__)
            elif isinstance(member, classmethod):
                self._function(f"{path}.{name}", member.__func__, is_method=True)
            elif inspect.isfunction(member):
                self._function(f"{path}.{name}", member, is_method=True)
            else:
                self.interface[f"{path}.{name}"] = {}
        for position, name in enumerate(getattr(cls, "_fields", ())):
            self.interface[f"{path}.{name}"] = {"position": position}

    def _member_names(self, cls: type) -> Iterator[str]:
        for owner in filter(self._is_ours, cls.__mro__):
            package, _, inner = f"{owner.__module__}.{owner.__qualname__}".partition(".")
            for name in self.sources[package][inner].members:
                is_public = not name.startswith("_") and name != "model_config"
                if is_public or name in _PROTOCOL_METHODS:
                    yield name

    def _function(self, path: str, function: Any, *, is_method: bool = False) -> None:
        parameters = list(inspect.signature(function).parameters.values())
        hints = self._hints(function)
        self._parameters(path, parameters[1:] if is_method else parameters, hints)
        self._result(f"{path}()", hints.get("return", Any))

    def _result(self, path: str, hint: Any) -> None:
        # Nobody uses a result that is always None, so such a function may start to return something.
        if hint is type(None):
            return
        # A private class may be renamed or exported, so what is pinned of it is its members.
        if not any(map(self._is_private, _options(hint))):
            self.interface[path] = {"returns": self._type_names(hint)}
        is_result_of_a_result = path.count("()") > 1
        if not is_result_of_a_result:
            for option in _options(hint):
                if inspect.isclass(option) and self._is_ours(option) and not issubclass(option, BaseModel):
                    self._members(path, option)

    def _parameters(self, path: str, parameters: list[inspect.Parameter], hints: dict[str, Any]) -> None:
        self.interface[path] = {"requires": []}
        for position, parameter in enumerate(parameters):
            hint = hints.get(parameter.name, Any)
            facts = _choices(hint)
            facts["offers"] = self._type_names(hint)
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                facts["position"] = position
            if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                facts["offers"].append("keyword")
            stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(parameter.kind.name)
            if parameter.default is parameter.empty and not stars:
                self.interface[path]["requires"].append(parameter.name)
            self.interface[f"{path}({stars or parameter.name})"] = facts

    def _hints(self, annotated: Any) -> dict[str, Any]:
        # A name that is imported only for type checkers is looked up among the exports.
        exported = {path.rpartition(".")[2]: value for path, value in self.exports.items()}
        try:
            return get_type_hints(annotated)
        except NameError:
            # The module's own names come first, since two packages may export the same name.
            return get_type_hints(annotated, localns=exported | vars(import_module(annotated.__module__)))

    def _type_names(self, hint: Any) -> list[str]:
        return sorted({self._type_name(option) for option in _options(hint)})

    def _type_name(self, hint: Any) -> str:
        if isinstance(hint, list):  # The parameters of a Callable.
            return f"[{', '.join(map(self._type_name, hint))}]"
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Literal:
            return type(arguments[0]).__name__
        if origin and arguments:
            inner = ", ".join(" | ".join(self._type_names(each)) for each in arguments)
            return f"{self._type_name(origin)}[{inner}]"
        if self._is_private(hint):
            return "a private class"
        return "None" if hint is type(None) else getattr(hint, "__name__", str(hint))

    def _is_ours(self, cls: type) -> bool:
        return cls.__module__.partition(".")[0] in self.sources

    def _is_private(self, hint: Any) -> bool:
        return inspect.isclass(hint) and self._is_ours(hint) and hint not in self.exports.values()


def _exports(source: Any) -> Iterator[tuple[str, Any]]:
    module = import_module(source.path)
    for name in getattr(module, "__all__", ()):
        yield f"{source.path}.{name}", getattr(module, name)
    for name, member in sorted(source.members.items()):
        if not name.startswith("_") and not member.is_alias and member.is_module:
            yield from _exports(member)


def _options(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _choices(hint: Any) -> Facts:
    literals = [option for option in _options(hint) if get_origin(option) is Literal]
    values = [str(value) for literal in literals for value in get_args(literal)]
    return {"choices": values} if values else {}
