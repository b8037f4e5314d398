"""Anthropic's Messages API, for Claude Code."""

import json

from .steps import Say
from .wire import as_named_events, new_id

LIMIT = {"type": "error", "error": {"type": "rate_limit_error", "message": "Limit"}}
LIMIT_HEADERS = {"x-should-retry": "false"}


def aside(body):
    if not body.get("tools") or "TEXT ONLY" in json.dumps(body["messages"][-2:]):
        return Say("<summary>A summary.</summary>")
    return None


def answer(step, _path, body):
    model = body["model"]
    usage = {"input_tokens": step.tokens, "output_tokens": 5}
    if isinstance(step, Say):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    else:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    reason = "end_turn" if isinstance(step, Say) else "tool_use"
    events = [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]
    return as_named_events(events)
