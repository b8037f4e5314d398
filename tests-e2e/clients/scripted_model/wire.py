"""What the APIs have in common."""

import json
import uuid


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def as_json(value):
    return "application/json", json.dumps(value)


def as_named_events(events):
    return "text/event-stream", "".join(
        f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events
    )
