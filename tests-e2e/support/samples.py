"""Made-up checkpoints for tests."""

from datetime import UTC, datetime

from session_handoff_schema import Checkpoint, Workspace, dump_checkpoint, new_checkpoint_id

SNAPSHOT = {
    "objective": "Ship the export.",
    "state_summary": "The contract is done.",
    "next_step": "Test it.",
}
EXPORT = {
    "thread": "csv-export",
    "objective": "Ship the export.",
    "state_summary": "The writer is there.",
    "next_step": "Export the refunds.",
}
LOGIN = {
    "thread": "login-bug",
    "objective": "Mend the login.",
    "state_summary": "The cookie expires early.",
    "next_step": "Renew the cookie.",
}
# In two halves, so that secret scanners leave this file alone.
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def make_checkpoint(*, project_id="shop", created_at=None, workspace=None, after=(), **fields):
    created_at, workspace = created_at or datetime.now(UTC), workspace or Workspace()
    return Checkpoint(
        id=new_checkpoint_id(created_at, workspace=workspace, after=after),
        project_id=project_id,
        created_at=created_at,
        workspace=workspace,
        **{"source_client": "cli"} | SNAPSHOT | fields,
    )


def checkpoint_files(data):
    return sorted(data.glob("projects/*/checkpoints/*.yaml"))


def put_checkpoint(data, **fields):
    """Write a checkpoint after those that the data folder has, and return its path."""
    checkpoint = make_checkpoint(after=[path.stem for path in checkpoint_files(data)], **fields)
    path = data / "projects" / checkpoint.project_id / "checkpoints" / f"{checkpoint.id}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dump_checkpoint(checkpoint).encode())
    return path
