"""The Session Handoff checkpoint format and tool contract. This package does no I/O."""

from ._arguments import CheckpointArguments, HistoryArguments, ResumeArguments
from ._checkpoint import Checkpoint, Snapshot, Workspace
from ._errors import InvalidArguments, InvalidCheckpoint, UnsupportedFormat
from ._fields import texts_in
from ._files import MAX_FILE_BYTES, checkpoint_json_schema, dump_checkpoint, parse_checkpoint
from ._ids import checkpoint_id_tags, is_checkpoint_id, new_checkpoint_id
from ._results import CheckpointResult, GitStatus, HistoryEntry, HistoryResult, ResumeResult, SyncStatus

__all__ = [
    "MAX_FILE_BYTES",
    "Checkpoint",
    "CheckpointArguments",
    "CheckpointResult",
    "GitStatus",
    "HistoryArguments",
    "HistoryEntry",
    "HistoryResult",
    "InvalidArguments",
    "InvalidCheckpoint",
    "ResumeArguments",
    "ResumeResult",
    "Snapshot",
    "SyncStatus",
    "UnsupportedFormat",
    "Workspace",
    "checkpoint_id_tags",
    "checkpoint_json_schema",
    "dump_checkpoint",
    "is_checkpoint_id",
    "new_checkpoint_id",
    "parse_checkpoint",
    "texts_in",
]
