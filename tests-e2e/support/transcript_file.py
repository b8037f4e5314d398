"""What the writers of JSON lines have in common."""

import json
from datetime import UTC, datetime, timedelta

import clock


class TranscriptFile:
    def __init__(self, path, cwd, ago):
        self.path, self.cwd, self.ago = path, cwd, ago or timedelta()
        path.parent.mkdir(parents=True, exist_ok=True)

    def raw(self, content):
        with self.path.open("ab") as file:
            file.write(content)
        clock.touch(self.path)
        clock.tick()
        return self

    def _append(self, record):
        stamp = (datetime.now(UTC) - self.ago).isoformat().replace("+00:00", "Z")
        return self.raw(json.dumps({"timestamp": stamp} | record, separators=(",", ":")).encode() + b"\n")

    def hook_input(self, occasion):
        """For a start's source, a "prompt" or a "stop", in the dialect that most clients speak."""
        event = {"prompt": "UserPromptSubmit", "stop": "Stop"}.get(occasion, "SessionStart")
        about = {"cwd": str(self.cwd), "session_id": self.id, "transcript_path": str(self.path)}
        return {"hook_event_name": event, "source": occasion} | about
