"""Codex's hooks follow the common dialect, except at the end of a turn."""

from typing import Any

from .. import _common_dialect
from .._hooks import Dialect, HookKind, Reply


def _write(kind: HookKind, reply: Reply) -> dict[str, Any]:
    if kind == "turn_ended":
        # Codex counts added context as a failure here. Only blocking the stop reaches the model.
        return {"decision": "block", "reason": reply.for_model}
    return _common_dialect.write(kind, reply)


DIALECT = Dialect(_common_dialect.read, _write)
