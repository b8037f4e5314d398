"""Git for the data folder, as the configuration sets it."""

from typing import NamedTuple

from session_handoff_gitsync.data import DataFolder
from session_handoff_schema import GitStatus, SyncStatus
from session_handoff_store.checkpoints import is_valid_file
from session_handoff_store.config import Config

from ._warnings import presentable

__all__ = ["SyncResult", "data_folder", "sync"]


class SyncResult(NamedTuple):
    """How the pull and the push went."""

    sync_status: SyncStatus
    git_status: GitStatus
    warnings: list[str]


def data_folder(config: Config) -> DataFolder:
    """A handle for one call."""
    return DataFolder(
        folder=config.data_repo_path,
        enabled=config.git_enabled,
        allow_parent=config.allow_parent_repo,
        timeout=config.git_timeout_seconds,
        is_valid=is_valid_file,
    )


def sync(config: Config) -> SyncResult:
    """Commit stragglers, pull and push, whatever `sync_mode` says."""
    folder = data_folder(config)
    return SyncResult(*folder.sync(), presentable(folder.warnings))
