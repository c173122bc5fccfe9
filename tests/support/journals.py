"""A seeded journal of any size, in the order in which the engine writes one. For tests and benchmarks."""

import random

from ralph.journal import events as e
from ralph.journal import predictor

START = 1_760_000_000.0
VERBS = "Add", "Validate", "Export", "Paginate", "Cache", "Search", "Archive", "Import"
THINGS = "invoices", "the order history", "saved carts", "refunds", "tax rates", "customer addresses", "coupons"
FAILURES = (
    *[e.Finding("test", "tests/test_orders.py::test_total_with_coupon passed before and fails now")] * 3,
    e.Finding("test", "tests/test_tax.py::test_rounding passed before and is gone"),
    *[e.Finding("lint", "shop/orders.py: F401 `decimal` imported but unused")] * 2,
    e.Finding("types", 'shop/cart.py: Argument 1 to "total" has incompatible type "None"'),
    e.Finding("weakened check", "tests/test_cart.py: an assertion was removed"),
    e.Finding("judge", "The empty list is not handled, though the criteria ask for it"),
)


def fill(journal, attempts, *, seed=0, per_run=25, folder="/shop"):
    """Write exactly that many attempts, over runs that start a day apart. Some tasks are hard, and stall."""
    writer = _Writer(journal, random.Random(seed))
    journal.query("BEGIN")
    for day, first in enumerate(range(0, attempts, per_run)):
        writer.run(day, min(per_run, attempts - first), folder)
    journal.query("COMMIT")


class _Writer:
    def __init__(self, journal, dice):
        self.journal, self.dice = journal, dice
        self.weights = predictor.weights(journal, "balanced")
        self.tasks = 0

    def emit(self, event, after=0.0):
        self.now += after
        self.journal.append(self.id, event, self.now)

    def run(self, day, attempts, folder):
        self.id, self.now, self.usage, self.history = f"run-{day:04}", START + day * 86400, e.Usage(), []
        began, done, number = self.now, [], 0
        self.emit(e.RunStarted("loop", folder, 1, "plans/TASKS.json", branch="ralph/shop", limit=10))
        while len(self.history) < attempts:
            number += 1
            self.tasks += 1
            task = f"US-{self.tasks:03}"
            if self.task(task, number, min(8, attempts - len(self.history))):
                done.append(task)
        left = number - len(done)
        stop = ("blocked", f"{left} of {number} tasks are blocked.") if left else ("complete", "Every task is done.")
        self.emit(e.RunStopped(*stop, "ralph report", number, tuple(done), left, self.usage, self.now - began))

    def task(self, task, number, tries):
        dice = self.dice
        title, odds = f"{dice.choice(VERBS)} {dice.choice(THINGS)}", dice.choice([0.8, 0.8, 0.8, 0.6, 0.08])
        self.emit(e.IterationStarted(title, number, task=task))
        usual = dice.choice(FAILURES)
        for attempt in range(1, tries + 1):
            finding = None if dice.random() < odds else dice.choice([usual, usual, usual, dice.choice(FAILURES)])
            if self.attempt(task, title, attempt, finding):
                evidence = dice.choice(["proven"] * 5 + ["judged"] * 2 + ["checked"])
                proof = ("tests/test_shop.py::test_" + title.lower().replace(" ", "_"),) * (evidence == "proven")
                commit = f"{dice.getrandbits(160):040x}"
                self.emit(e.Landed(title, commit, evidence, "plans/TASKS.json", proof=proof, task=task))
                self.emit(e.IterationEnded(number, "accepted", task=task))
                return True
        self.emit(e.IterationEnded(number, "refused", task=task))
        self.emit(e.Blocked(title, f"Still refused: {finding.message}", "plans/TASKS.json", task=task))
        return False

    def attempt(self, task, title, attempt, finding):
        dice, began = self.dice, self.now
        score, factors = predictor.predict(
            self.history, stalled=attempt - 1, switches=0, limit=10, weights=self.weights
        )
        self.emit(e.Predicted(attempt, score, factors, task=task))
        self.emit(e.AttemptStarted(attempt, task=task))
        if dice.random() < 0.02:
            self.emit(e.Waiting("limit", "The five-hour limit is used up", self.now + 1500, task=task))
            self.now += 1500
        self.call(task, "work", "opus", dice.uniform(90, 480))
        self.emit(e.Proposed(attempt, "completed", "0" * 40, task=task))
        for gate, longest in ("lint", 2), ("types", 9), ("test", 50):
            status, seconds = "failed" if finding and finding.check == gate else "passed", dice.uniform(0.5, longest)
            self.emit(e.GateRan(gate, status, seconds, task=task), seconds)
        if not finding or finding.check == "judge":
            self.call(task, "judge", "sonnet", dice.uniform(15, 50))
        ended = e.AttemptEnded(
            attempt,
            "refused" if finding else "accepted",
            not finding,
            self.now - began,
            (finding,) if finding else (),
            summary=title,
            files=("shop/orders.py", f"tests/test_{task}.py"),
            tests=self.tasks,
            task=task,
        )
        self.history.append(ended)
        self.emit(ended)
        return not finding

    def call(self, task, role, model, seconds):
        usage = e.Usage(int(seconds * 90), int(seconds * 25), int(seconds * 900), 0, round(seconds / 450, 4))
        self.usage += usage
        self.emit(e.CallStarted(role, "claude", "", model, task=task))
        self.emit(e.CallEnded(role, "claude", seconds, usage, model, task=task), seconds)
