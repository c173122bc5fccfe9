"""A made-up night of ten tasks in a small shop, with real commits and a journal written directly.

For the web app's tests and its picture. No agent or gate runs.
"""

import contextlib
import json
import os
import time

from ralph.journal import events as e
from ralph.journal.store import Journal
from support.project import story

PLAN = "plans/TASKS.json"
BRANCH = "ralph/shop"
CART = '''"""A customer's cart."""

from dataclasses import dataclass, field
from decimal import Decimal


@dataclass
class Line:
    sku: str
    price: Decimal
    quantity: int = 1


@dataclass
class Cart:
    lines: list[Line] = field(default_factory=list)

    def add(self, line: Line) -> None:
        self.lines.append(line)

    def total(self) -> Decimal:
        return sum(line.price * line.quantity for line in self.lines)
'''
COUPON_CART = (
    CART.replace("import Decimal\n", "import Decimal\n\nfrom shop.coupons import Coupon\n")
    .replace("=list)\n", "=list)\n    coupon: Coupon | None = None\n")
    .replace("return sum(", "subtotal = sum(")
    + "        return self.coupon.apply(subtotal) if self.coupon else subtotal\n"
)
COUPONS = '''from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Coupon:
    code: str
    percent: int

    def apply(self, amount: Decimal) -> Decimal:
        """Half a cent goes to the customer."""
        return (amount * (100 - self.percent) / 100).quantize(Decimal("0.01"), "ROUND_HALF_DOWN")
'''
TEST_COUPONS = """def test_ten_percent_off(cart):
    cart.coupon = Coupon("SPRING", percent=10)
    assert cart.total() == Decimal("17.99")
"""
COUPON_TEST = "tests/test_coupons.py::test_ten_percent_off"
STORIES = (
    ("List products with their stock", ["Each product shows how many are left"], []),
    ("Search products by name", ["Letter case and accents do not matter"], [1]),
    ("Apply a coupon to the cart", ["A coupon lowers the total", "The coupon field fits a phone"], []),
    ("Round tax on each line", ["Each line's tax is rounded to a cent"], []),
    ("Export orders as CSV", ["The first row names the columns"], []),
    ("Send a receipt by mail", ["A receipt is sent once for each order"], [3]),
    ("Take card payments", ["A declined card leaves the cart as it was"], [3]),
    ("Page the order history", ["A page holds 20 orders"], []),
    ("Refund an order", ["A refund goes back to the same card"], [7]),
    ("Show delivery dates", ["Weekends are not counted"], []),
)
WARNING = e.Remark(
    "python-code",
    "The export builds the whole file in memory",
    "Write the rows to the response as they are read.",
    "`export_csv` joins every order into one string, so a year of orders takes hundreds of megabytes.",
    severity="warning",
    place="shop/export.py:2",
)


def module(name):
    """A source file and its test."""
    return {
        f"shop/{name}.py": f"def {name}(orders):\n    return [order for order in orders if order.is_paid]\n",
        f"tests/test_{name}.py": f"def test_{name}():\n    assert {name}([]) == []\n",
    }


class Night:
    """Writes tasks into a project's repository and its journal."""

    def __init__(self, project, journal, run="night"):
        self.project, self.journal, self.run = project, journal, run
        self.now = time.time() - 9 * 3600
        self.task, self.title, self.attempts = "", "", 0

    def emit(self, *events):
        for event in events:
            self.journal.append(self.run, event, self.now)

    def begin(self, number, title):
        self.task, self.title, self.attempts = f"US-{number:03}", title, 0
        self.emit(e.IterationStarted(title, number, task=self.task))

    def commit(self, files, subject):
        self.project.write(files)
        self.project.git("add", "-A")
        self.project.git("commit", "-qm", subject)
        return self.project.git("rev-parse", "HEAD").strip()

    def attempt(self, outcome, summary, minutes, *events, commit="", findings=()):
        task, seconds = self.task, minutes * 60
        self.attempts += 1
        self.emit(e.AttemptStarted(self.attempts, task=task))
        self.now += seconds
        usage = e.Usage(seconds * 90, seconds * 25, cost=round(seconds / 700, 2))
        claim = "blocked" if outcome == "blocked" else "completed"
        self.emit(e.CallEnded("work", "claude", seconds, usage, task=task))
        self.emit(e.Proposed(self.attempts, claim, "", commit, summary=summary, task=task))
        if outcome != "blocked":
            status, counts = ("failed", "41 passed, 1 failed") if findings else ("passed", "42 passed")
            self.emit(e.GateRan("lint", "passed", 1, task=task), e.GateRan("test", status, 9, counts, task=task))
        self.emit(*events, e.AttemptEnded(self.attempts, outcome, not findings, seconds, findings, summary, task=task))

    def refuse(self, files, summary, finding, minutes=7):
        commit = self.commit(files, f"Attempt {self.attempts + 1} at {self.task}")
        self.project.git("reset", "-q", "--hard", "HEAD^")
        self.attempt("refused", summary, minutes, commit=commit, findings=(finding,))

    def land(self, files, summary, *events, minutes=6, evidence="proven", **more):
        plan = json.loads(self.project.read(PLAN))
        own = next(each for each in plan["userStories"] if each["id"] == self.task)
        own["passes"] = True
        commit = self.commit({**files, PLAN: json.dumps(plan, indent=2) + "\n"}, f"feat: {self.title}")
        proof = (f"tests/test_shop.py::test_{self.title.split()[0].lower()}",) if evidence == "proven" else ()
        criteria = tuple(e.Criterion(text, evidence, proof) for text in own["acceptanceCriteria"])
        fields = {"proof": proof, "criteria": criteria, "files": tuple(files), **more}
        landed = e.Landed(self.title, commit, evidence, PLAN, summary, task=self.task, **fields)
        self.attempt("accepted", summary, minutes, *events, landed)
        self.emit(e.IterationEnded(int(self.task[3:]), "accepted", task=self.task))
        return commit


@contextlib.contextmanager
def opened(project, stories=STORIES):
    """A project with a plan, in which a run has begun."""
    written = [
        story(number, title=title, description="", acceptanceCriteria=criteria, dependsOn=[f"US-{n:03}" for n in needs])
        for number, (title, criteria, needs) in enumerate(stories, 1)
    ]
    plan = json.dumps({"project": "Shop", "branchName": BRANCH, "description": "", "userStories": written}, indent=2)
    project.create(files={"shop/cart.py": CART, PLAN: plan + "\n"}, check="true")
    project.git("switch", "-qc", BRANCH)
    with contextlib.closing(Journal.of(project.dir, create=True)) as journal:
        night = Night(project, journal)
        night.emit(e.RunStarted("loop", str(project.dir), os.getpid(), PLAN, branch=BRANCH, limit=10))
        night.emit(e.Planned(tuple((each["id"], each["title"], False) for each in written)))
        yield night


@contextlib.contextmanager
def next_run(project, run="noon"):
    """A later run on the night's branch."""
    with contextlib.closing(Journal.of(project.dir)) as journal:
        later = Night(project, journal, run)
        later.now += 4 * 3600
        later.emit(e.RunStarted("loop", str(project.dir), os.getpid(), PLAN, branch=BRANCH, limit=10))
        yield later
        later.emit(e.RunStopped("complete", "Every task is done."))


def write_night(project, *, ended=True, screenshots=()):
    """Seven tasks land, one is blocked, and two never start. Unless `ended`, the last of them is under way."""
    with opened(project) as night:
        for number, (title, _, _) in enumerate(STORIES[:8], 1):
            night.begin(number, title)
            _work(night, number, screenshots)
        if not ended:
            night.begin(10, STORIES[9][0])
            night.emit(e.AttemptStarted(1, task="US-010"), e.CallStarted("work", "claude", "", task="US-010"))
            return
        night.emit(
            e.Reviewed("python-code", "blocking", "pass", False, findings=(WARNING,)),
            e.Reviewed("test-quality", "blocking", "pass", False),
            e.RunStopped("blocked", "US-007 is blocked, and 2 tasks were not started.", "ralph loop", 8),
        )


def _work(night, number, screenshots):
    task = night.task
    match number:
        case 3:
            night.refuse(
                {"shop/cart.py": COUPON_CART, "shop/coupons.py": COUPONS.replace("DOWN", "UP")},
                "Coupons now lower the total. All tests pass.",
                e.Finding(
                    "test", "tests/test_cart.py::test_total passed before and fails now", detail="18.00 != 17.99"
                ),
            )
            night.land(
                {"tests/test_coupons.py": TEST_COUPONS, "shop/coupons.py": COUPONS, "shop/cart.py": COUPON_CART},
                "Added `Coupon`, and `Cart.total` applies it. Half cents round down.",
                *([e.PagesSeen(tuple(screenshots), "", "attempt", task=task)] if screenshots else []),
                e.Judged(True, "The discount is applied once, and tested. I could not open the page.", task=task),
                evidence="judged",
                proof=(COUPON_TEST,),
                criteria=(
                    e.Criterion("A coupon lowers the total", "proven", (COUPON_TEST,)),
                    e.Criterion("The coupon field fits a phone", "unverified", note="It needs a browser."),
                ),
            )
        case 4:
            waived = "tests/test_tax.py: `test_total` now expects 4.21, not 4.20"
            night.land(
                module("tax"), "Tax is rounded on each line.", waived=(waived,), test_change="The story says so."
            )
        case 6:
            untested = e.Concern("untested", "No test runs `shop/receipts.py:14-19`, the retry after a timeout.")
            night.land(module("receipts"), "Receipts are sent.", minutes=11, evidence="judged", concerns=(untested,))
        case 7:
            reason = "The spec names no payment provider, and no test key is set. Which one should I use?"
            night.attempt("blocked", reason, 4)
            night.emit(e.Blocked(night.title, reason, PLAN, task=task), e.IterationEnded(7, "blocked", task=task))
        case _:
            name = {1: "stock", 2: "search", 5: "export", 8: "history"}[number]
            night.land(module(name), f"Added `{name}` and its test.", minutes=3 + number)
