"""Git for the data folder, as the configuration sets it."""

from session_handoff_gitsync.data import DataFolder
from session_handoff_store.checkpoints import is_valid_file
from session_handoff_store.config import Config


def data_folder(config: Config) -> DataFolder:
    """A handle for one call."""
    return DataFolder(
        folder=config.data_repo_path,
        enabled=config.git_enabled,
        allow_parent=config.allow_parent_repo,
        timeout=config.git_timeout_seconds,
        is_valid=is_valid_file,
    )
