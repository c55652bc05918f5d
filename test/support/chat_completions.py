"""OpenAI's chat completions, which Copilot CLI and opencode speak to a provider of the user's own.

Once this is imported, a `ScriptedModel` answers `URL/v1/chat/completions`.
"""

import json

from support.scripted_model import _ROUTES, Call, Shell, _new_id


def _chat(request, reply):
    offered = {tool.get("function", {}).get("name") for tool in request.body.get("tools") or ()}
    shell_tool = "shell" if "shell" in offered else "bash"
    calls = [
        Call(shell_tool, {"command": it.command, "description": "Run it"}) if isinstance(it, Shell) else it
        for it in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text or None}
    for index, it in enumerate(calls):
        function = {"name": it.name, "arguments": json.dumps(it.arguments)}
        call = {"index": index, "id": _new_id("call_"), "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    usage = {
        "prompt_tokens": reply.input + reply.cache_read,
        "prompt_tokens_details": {"cached_tokens": reply.cache_read},
        "completion_tokens": reply.output,
        "total_tokens": reply.input + reply.cache_read + reply.output,
    }
    head = {"id": _new_id("chatcmpl-"), "created": 1, "model": request.model}
    ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    if not request.body.get("stream"):
        return head | {
            "object": "chat.completion",
            "choices": [ending | {"message": message}],
            "usage": usage,
        }
    head["object"] = "chat.completion.chunk"
    return [
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | {"choices": [ending | {"delta": {}}], "usage": usage},
    ]


_ROUTES["/chat/completions"] = ("chat", _chat)
