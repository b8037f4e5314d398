"""OpenAI's Responses API, for Codex."""

import json

from .steps import Call, Say
from .wire import as_named_events, new_id

LIMIT = {"type": "error", "error": {"type": "usage_limit_reached", "message": "Limit"}}
LIMIT_HEADERS = {}


def aside(body):
    if "CONTEXT CHECKPOINT COMPACTION" in json.dumps(body["input"][-1:]):
        return Say("A summary.")
    return Say('{"title": "A title"}') if body.get("text", {}).get("format") else None


def answer(step, _path, _body):
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": new_id("msg"), "content": content}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "input": step.arguments}
    else:
        item = {"type": "function_call", "arguments": json.dumps(step.arguments), "namespace": step.namespace}
    if isinstance(step, Call):
        item |= {"call_id": new_id("call"), "name": step.tool}
    tokens = step.tokens
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    events = [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": new_id("resp"), "usage": usage}},
    ]
    return as_named_events(events)
