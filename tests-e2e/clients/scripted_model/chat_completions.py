"""OpenAI's Chat Completions API, for OpenCode and Copilot CLI."""

import json

from .steps import Say
from .wire import as_json, new_id

LIMIT = {"error": {"type": "insufficient_quota", "code": "insufficient_quota", "message": "Out of quota"}}
# Both clients try five more times, which would otherwise take a minute.
LIMIT_HEADERS = {"Retry-After": "0"}


def aside(body):
    can_call_tools = body.get("tools") and body.get("tool_choice") != "none"
    return None if can_call_tools else Say("A summary.")


def answer(step, _path, body):
    if isinstance(step, Say):
        message, reason = {"role": "assistant", "content": step.text}, "stop"
    else:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": step.tokens, "completion_tokens": 5, "total_tokens": step.tokens + 5}
    reply = {"id": new_id("chatcmpl"), "created": 1, "model": body["model"], "usage": usage}
    choice = {"index": 0, "finish_reason": reason}
    if not body.get("stream"):
        return as_json(reply | {"object": "chat.completion", "choices": [choice | {"message": message}]})
    chunk = reply | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
