"""The Gemini API, for Gemini CLI."""

import json

from .steps import Say
from .wire import as_json

# Gemini CLI gives up at once only on a quota that is counted by the day.
_DAILY_QUOTA = {
    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
    "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}],
}
LIMIT = {
    "error": {"code": 429, "message": "Limit", "status": "RESOURCE_EXHAUSTED", "details": [_DAILY_QUOTA]}
}
LIMIT_HEADERS = {}


def aside(body):
    return None if body.get("tools") else Say("<state_snapshot>A summary.</state_snapshot>")


def answer(step, path, _body):
    if isinstance(step, Say):
        part = {"text": step.text}
    else:
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    usage = {
        "promptTokenCount": step.tokens,
        "candidatesTokenCount": 5,
        "totalTokenCount": step.tokens + 5,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    reply = {"candidates": [candidate], "usageMetadata": usage}
    return ("text/event-stream", f"data: {json.dumps(reply)}\n\n") if "alt=sse" in path else as_json(reply)
