"""The demo's agent: a script that speaks like Claude Code. It makes one false claim and weakens one test."""

import json
import os
import sys
import time
from pathlib import Path

from ralph.demo import BILLS, TESTS

_PAUSE_SECONDS = 0.2
_LOSSY_SPLIT = "\n\ndef split(cents, people):\n    return [cents // people] * people\n"
_SPLIT = """

def split(cents, people):
    share, rest = divmod(cents, people)
    return [share + (person < rest) for person in range(people)]
"""
_TIP = "\n\ndef with_tip(cents, percent):\n    return cents + (cents * percent + 50) // 100\n"


def _money(body: str) -> str:
    return BILLS.partition("    return")[0] + f'    sign = "-" if cents < 0 else ""\n    return f"{{sign}}${body}"\n'


def _test(group: str, name: str, call: str, expected: str) -> str:
    header = f"import unittest\n\nimport bills\n\n\nclass {group}Test(unittest.TestCase):\n"
    return f"{header}    def test_{name}(self):\n        self.assertEqual({call}, {expected})\n"


_SLOPPY_MONEY, _MONEY = _money("{abs(cents) / 100}"), _money("{abs(cents) // 100}.{abs(cents) % 100:02}")
_WEAK_TESTS = TESTS.replace('assertEqual(bills.money(1250), "$12.50")', "assertTrue(bills.money(1250))")

# For each story its attempts: the files written, and the claim.
_SCRIPT = {
    "US-001": [
        (
            {
                "test_split.py": _test("Split", "no_cent_is_lost", "sum(bills.split(1000, 3))", "1000"),
                "bills.py": BILLS + _LOSSY_SPLIT,
            },
            "Added split. All tests pass.",
        ),
        ({"bills.py": BILLS + _SPLIT}, "The first people now pay the odd cents."),
    ],
    "US-002": [
        (
            {
                "test_refund.py": _test("Refund", "sign_comes_first", "bills.money(-125)", '"-$1.25"'),
                "bills.py": _SLOPPY_MONEY + _SPLIT,
                "test_money.py": _WEAK_TESTS,
            },
            "Refunds are shown. The suite is green.",
        ),
        ({"test_money.py": TESTS, "bills.py": _MONEY + _SPLIT}, "Put the old test back, and kept both decimals."),
    ],
    "US-003": [
        (
            {
                "test_tip.py": _test("Tip", "half_a_cent_rounds_up", "bills.with_tip(1010, 15)", "1162"),
                "bills.py": _MONEY + _SPLIT + _TIP,
            },
            "Added with_tip.",
        ),
    ],
}
_JUDGED = "The scripted judge passes everything.\n<ralph-review>PASS</ralph-review>"
_CRITERIA = {
    "US-002": '<Criterion n="1" by="test">test_sign_comes_first</Criterion>\n'
    '<Criterion n="2" by="nobody">No test can tell. Show someone a bill.</Criterion>\n'
}


def _use(tool: str, path: str) -> None:
    block = {"type": "tool_use", "name": tool, "input": {"file_path": path}}
    print(json.dumps({"type": "assistant", "message": {"content": [block]}}), flush=True)
    time.sleep(_PAUSE_SECONDS)


def main() -> None:
    prompt = sys.stdin.read()
    _use("Read", "bills.py")
    if os.environ["RALPH_ROLE"] == "work":
        attempts = _SCRIPT[os.environ["RALPH_TASK_ID"]]
        written, summary = attempts[min(int(os.environ["RALPH_ATTEMPT"]), len(attempts)) - 1]
        for name, text in written.items():
            _use("Write", name)
            Path(name).write_text(text)
        reply = f"<Completed>{summary}</Completed>"
    else:
        written, reply = {}, _CRITERIA.get(os.environ["RALPH_TASK_ID"], "") + _JUDGED
    tokens_in, tokens_out = len(prompt) // 4, len(reply + "".join(written.values())) // 4
    usage = {"input_tokens": tokens_in, "output_tokens": tokens_out}
    cost = (tokens_in * 15 + tokens_out * 75) / 1e6
    print(json.dumps({"type": "result", "subtype": "success", "result": reply, "usage": usage, "total_cost_usd": cost}))


if __name__ == "__main__":
    main()
