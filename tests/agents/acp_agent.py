"""A small ACP agent. It asks permission for a tool of each kind given, and answers with what was chosen.

The prompt `wait` makes it wait until the turn is cancelled, and then leave a file that says so.
"""

import json
import sys
from pathlib import Path

OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
MODELS = [{"value": name, "name": name} for name in ("small", "big")]
MODEL = {"id": "m", "name": "Model", "category": "model", "type": "select", "currentValue": "small", "options": MODELS}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def receive():
    return json.loads(sys.stdin.readline())


def turn(prompt, model):
    if prompt == "wait":
        update("tool_call", toolCallId="w", title="waiting", status="in_progress")
        while receive().get("method") != "session/cancel":
            pass
        Path("cancelled").touch()
        return {"stopReason": "cancelled"}
    chosen = [model]
    for kind in sys.argv[1:]:
        update("tool_call", toolCallId=kind, title="a file", kind=kind)
        asked = {"sessionId": "s", "toolCall": {"toolCallId": kind}, "options": OPTIONS}
        send(id=kind, method="session/request_permission", params=asked)
        chosen.append(receive()["result"]["outcome"]["optionId"])
    for word in chosen:
        update("agent_message_chunk", content={"type": "text", "text": f"{word} "})
    return {"stopReason": "end_turn"}


print("A banner that is no JSON", flush=True)
model = "small"
for line in sys.stdin:
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            send(id=request["id"], result={"protocolVersion": 1})
        case "session/new":
            send(id=request["id"], result={"sessionId": "s", "configOptions": [MODEL]})
        case "session/set_config_option":
            model = request["params"]["value"]
            send(id=request["id"], result={"configOptions": [MODEL]})
        case "session/prompt":
            send(id=request["id"], result=turn(request["params"]["prompt"][0]["text"], model))
