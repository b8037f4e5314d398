"""YAML in which text stays text: `no`, `1.10` and `12:30` are never coerced."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

_MAX_DEPTH = 20
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
# YAML would fold or drop these outside double quotes.
_NEEDS_ESCAPES = re.compile("[\r\x85\u2028\u2029]")
# YAML 1.2 readers take these for numbers, though PyYAML does not.
_NUMBER_ELSEWHERE = re.compile(r"[-+]?[0-9.]+(e[-+]?[0-9]+)?|0o[0-7]+", re.IGNORECASE)
# As in `fix #12` or `color #fff`. A comment that is meant as one has a space after its sign.
_SWALLOWED = re.compile(r"[ \t]+(#[^\s#]+)")


class _PythonLoader(yaml.SafeLoader):
    """Refuses an escape that names no character, as libyaml does."""

    def scan_flow_scalar(self, style: str) -> yaml.ScalarToken:
        start = self.get_mark()
        try:
            token = super().scan_flow_scalar(style)
            token.value.encode()  # Half of a surrogate pair fails here.
        except (ValueError, OverflowError):
            problem = "found invalid Unicode character escape code"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=start) from None
        return token


# PyYAML has the quicker parser only where it was built with libyaml.
_LOADER = getattr(yaml, "CSafeLoader", _PythonLoader)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = None
    if _NEEDS_ESCAPES.search(text):
        style = '"'
    elif "\n" in text:
        style = "|"
    elif _NUMBER_ELSEWHERE.fullmatch(text):
        style = "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(document: dict[str, Any]) -> str:
    """The document with one line for each line of text, in the order given."""
    return yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)


def load(text: str, *, typed_by_hand: bool = False) -> dict[str, Any]:
    """The one mapping in the text, as dicts, lists, strings and None.

    Raises:
        ValueError: The text is anything else, or YAML would silently lose a part of it.
    """
    # The C parser does not count a BOM in its positions.
    text = text.removeprefix("\ufeff")
    try:
        events = yaml.parse(text, Loader=_LOADER)
        reader = _Reader(events, text if typed_by_hand else "")
        documents = [reader.value(next(events)) for e in events if isinstance(e, yaml.DocumentStartEvent)]
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        line_index = mark.line if mark else 0
        # A stored file is never quoted, because the message about it reaches a model.
        near = _quote_near(text, line_index) if typed_by_hand else ""
        raise ValueError(f"invalid YAML at line {line_index + 1}: {error.problem}{near}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"invalid YAML: {str(error).splitlines()[0]}") from None
    match [document for document in documents if document is not None]:
        case [dict() as mapping]:
            return mapping
        case []:
            raise ValueError("it is empty")
        case [_]:
            raise ValueError("it is not a mapping of `key: value` lines")
        case _:
            raise ValueError("it holds more than one YAML document")


def _quote_near(text: str, line_index: int) -> str:
    """The start of that line and of the one before it, to append to an error."""
    lines = text.split("\n")[max(line_index - 1, 0) : line_index + 1]
    excerpt = " ".join(line.strip()[:40] for line in lines)
    # `repr` escapes a no-break space, which would otherwise be invisible.
    return f" (near {excerpt!r})" if lines else ""


class _Reader:
    """Builds values from parser events, which lets it stop at an alias bomb or at deep nesting."""

    def __init__(self, events: Iterator[Any], typed_text: str) -> None:
        self._events = events
        self._typed_text = typed_text

    def value(self, event: Any, depth: int = 0) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return self._scalar(event)
        if isinstance(event, yaml.AliasEvent):
            raise _fault(event, "aliases are not allowed; quote text that starts with `*`")
        if depth > _MAX_DEPTH:
            raise _fault(event, "nested too deeply")
        if isinstance(event, yaml.SequenceStartEvent):
            return [self.value(item, depth + 1) for item in self._children()]
        mapping = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                raise _fault(key, "a key must be text")
            if key.value in mapping:
                raise _fault(key, f"`{key.value[:80]}` is given twice")
            mapping[key.value] = self.value(next(self._events), depth + 1)
        return mapping

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any) -> str | None:
        if event.style:
            return str(event.value)
        if self._typed_text:
            if event.tag or event.anchor:
                raise _fault(event, "quote text that starts with `!` or `&`")
            if lost := _SWALLOWED.match(self._typed_text, event.end_mark.index):
                raise _fault(event, f"`{lost[1][:20]}` would be lost as a comment; quote the text")
        return None if event.value in _NULLS else str(event.value)


def _fault(event: Any, problem: str) -> ValueError:
    return ValueError(f"line {event.start_mark.line + 1}: {problem}")
