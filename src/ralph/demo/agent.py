"""The demo's agent: a script that speaks like Claude Code. It makes one false claim and weakens one test."""

import json
import os
import sys
import time
from pathlib import Path

from ralph.demo import SCRIPT

_PAUSE_SECONDS = 0.2


def _use(tool: str, path: str) -> None:
    block = {"type": "tool_use", "name": tool, "input": {"file_path": path}}
    print(json.dumps({"type": "assistant", "message": {"content": [block]}}), flush=True)
    time.sleep(_PAUSE_SECONDS)


def main() -> None:
    prompt, task = sys.stdin.read(), os.environ["RALPH_TASK_ID"]
    _use("Read", "bills.py")
    written, reply = {}, SCRIPT["verdicts"][task]
    if os.environ["RALPH_ROLE"] == "work":
        attempt = SCRIPT["attempts"][task][: int(os.environ["RALPH_ATTEMPT"])][-1]
        written, reply = attempt["files"], attempt["reply"]
    for name, text in written.items():
        _use("Write", name)
        Path(name).write_text(text)
    tokens_in, tokens_out = len(prompt) // 4, len(reply + "".join(written.values())) // 4
    usage = {"input_tokens": tokens_in, "output_tokens": tokens_out}
    cost = (tokens_in * 15 + tokens_out * 75) / 1e6
    print(json.dumps({"type": "result", "subtype": "success", "result": reply, "usage": usage, "total_cost_usd": cost}))


if __name__ == "__main__":
    main()
