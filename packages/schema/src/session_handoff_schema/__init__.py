"""The Session Handoff checkpoint format and tool contract. This package does no I/O.

Each name is loaded when it is first used, so that a hook which needs no model does not pay for pydantic.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._arguments import CheckpointArguments, HistoryArguments, ResumeArguments
    from ._checkpoint import Checkpoint, Snapshot, Workspace
    from ._errors import MAX_FILE_BYTES, InvalidArguments, InvalidCheckpoint, UnsupportedFormat
    from ._fields import texts_in
    from ._files import checkpoint_json_schema, dump_checkpoint, parse_checkpoint
    from ._heading import Heading, read_heading
    from ._ids import (
        branch_tag,
        checkpoint_id_tags,
        is_checkpoint_id,
        new_checkpoint_id,
        thread_name,
        worktree_tag,
    )
    from ._results import (
        CheckpointResult,
        GitStatus,
        HistoryEntry,
        HistoryResult,
        ResumeResult,
        SessionEntry,
        SyncStatus,
        ThreadEntry,
    )

__all__ = [
    "MAX_FILE_BYTES",
    "Checkpoint",
    "CheckpointArguments",
    "CheckpointResult",
    "GitStatus",
    "Heading",
    "HistoryArguments",
    "HistoryEntry",
    "HistoryResult",
    "InvalidArguments",
    "InvalidCheckpoint",
    "ResumeArguments",
    "ResumeResult",
    "SessionEntry",
    "Snapshot",
    "SyncStatus",
    "ThreadEntry",
    "UnsupportedFormat",
    "Workspace",
    "branch_tag",
    "checkpoint_id_tags",
    "checkpoint_json_schema",
    "dump_checkpoint",
    "is_checkpoint_id",
    "new_checkpoint_id",
    "parse_checkpoint",
    "read_heading",
    "texts_in",
    "thread_name",
    "worktree_tag",
]

# The modules that need no pydantic come first.
_MODULES = (
    "_ids",
    "_errors",
    "_heading",
    "_fields",
    "_checkpoint",
    "_files",
    "_results",
    "_arguments",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            if value := getattr(import_module(f".{module}", __name__), name, None):
                globals()[name] = value
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
