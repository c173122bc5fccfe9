"""Credentials on added lines. Nothing is sent anywhere to be tried, and no finding repeats the value."""

import functools
import importlib
import math
import re
from collections import Counter
from collections.abc import Iterator

from ralph import text
from ralph.config.rules import Rules
from ralph.journal.events import Finding
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit, File
from ralph.verify.rules import paths
from ralph.verify.rules.added import Hit, new_hits

# The detectors of detect-secrets that know a vendor's format. Its entropy detectors refuse every hash and id.
_DETECTORS = (
    *("aws.AWSKeyDetector", "azure_storage_key.AzureStorageKeyDetector", "discord.DiscordBotTokenDetector"),
    *("github_token.GitHubTokenDetector", "gitlab_token.GitLabTokenDetector", "mailchimp.MailchimpDetector"),
    *("npm.NpmDetector", "openai.OpenAIDetector", "pypi_token.PypiTokenDetector", "sendgrid.SendGridDetector"),
    *("slack.SlackDetector", "square_oauth.SquareOAuthDetector", "stripe.StripeDetector"),
    "telegram_token.TelegramBotTokenDetector",
)
_MORE_FORMATS = {
    "Anthropic API Key": r"sk-ant-[a-z]+\d\d-[\w-]{32,}",
    "OpenAI Token": r"sk-(?:proj|svcacct|admin)-[\w-]{40,}",
    "GitHub Token": r"github_pat_\w{60,}",
    "Google API Key": r"AIza[\w-]{35}",
    "Hugging Face Token": r"hf_[A-Za-z]{34}\b",
    "npm Token": r"npm_[A-Za-z0-9]{36}\b",
}
# Each of those formats holds one of these, which ordinary code does not. It spares most tasks a slow import.
_SUSPECT = re.compile(r"[A-Za-z0-9]{20}|(?<![\w-])(?=[\w-]{0,99}\d)[\w-]{20}")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[nr]|[\"'+,]|[\w-]+: .*)*+([A-Za-z0-9+/=]{8,})"
)
_ASSIGNED = re.compile(
    r"(?i)(?:(?:secret|token|passw(?:or)?d|(?:api|access|secret|private)[_-]?key)[\"']?\s*(?::\s*&?\w+\s*)?(?:[:=]"
    r"|:=)\s*[\"']?"
    r"|://[^\s:/@]{1,99}:(?=[^\s/@]{1,99}@))([\w+/=-]{16,})(?![\w(.])"
)
_PLACEHOLDER = re.compile(r"(?i)example|dummy|fake|test|sample|change|your|xxx|abcde|12345")
_PRAGMA = re.compile(r"pragma: ?allowlist[ -]secret")
_LONGEST_LINE = 4000  # some of the detectors take quadratic time
_CURE = (
    "Read it from the environment, and keep it out of every file. If it is made up, build it at run time or end the "
    "line with the comment `pragma: allowlist secret`. The user can list it in `[rules] allow_secrets`."
)


def check(checkout: Checkout, edits: list[Edit], rules: Rules) -> Iterator[Finding]:
    is_exempt = paths.matcher(checkout, rules.allow_secrets_in)
    kinds: dict[str, str] = {}

    def search(file: File) -> Iterator[Hit]:
        if is_exempt(file.path):
            return
        lines = (file.text or "").split("\n")
        for number, kind, value in _secrets(file, lines, unchanged[file.path]):
            if not _PRAGMA.search(lines[number - 1]) and not any(re.search(ok, value) for ok in rules.allow_secrets):
                kinds.setdefault(value, kind)
                yield Hit(file.path, number, value, value)

    unchanged = {file.path: _shared_lines(edit) for edit in edits for file in edit.sides}
    for hit in dict.fromkeys(new_hits(edits, search)):
        text.conceal(hit.found)
        message = f"{hit.path}:{hit.number} adds what looks like a secret ({kinds[hit.found]})."
        yield Finding("secret", message, _CURE, file=hit.path, line=hit.number)


def _shared_lines(edit: Edit) -> set[str]:
    if not edit.old or not edit.new:
        return set()
    return set((edit.old.text or "").split("\n")).intersection((edit.new.text or "").split("\n"))


def _secrets(file: File, lines: list[str], unchanged: set[str]) -> Iterator[tuple[int, str, str]]:
    """The line, kind and value of each."""
    for match in _PRIVATE_KEY.finditer(file.text or ""):
        yield match.string.count("\n", 0, match.start()) + 1, "Private Key", match[1]
    known = [value for value in text.secrets() if _looks_random(value)]
    is_test = paths.is_test(file.path) or paths.is_fixture(file.path)
    for number, line in enumerate(lines, 1):
        if line in unchanged:
            continue
        found = dict(_formatted(line)) if _SUSPECT.search(line) else {}
        if not found and not is_test:
            found = {value: "password or key" for value in _ASSIGNED.findall(line) if _looks_random(value)}
        found = found or {value: "a credential that Ralph knows" for value in known if value in line}
        yield from ((number, kind, value) for value, kind in found.items())


def _formatted(line: str) -> Iterator[tuple[str, str]]:
    for start in range(0, len(line), _LONGEST_LINE // 2):
        for kind, pattern in _formats():
            yield from ((match[0], kind) for match in pattern.finditer(line[start : start + _LONGEST_LINE]))


@functools.cache
def _formats() -> list[tuple[str, re.Pattern[str]]]:
    formats = [(kind, re.compile(pattern)) for kind, pattern in _MORE_FORMATS.items()]
    for module, name in (detector.split(".") for detector in _DETECTORS):
        detector = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name)
        formats += [(detector.secret_type, pattern) for pattern in detector.denylist]
    # A format that starts in the middle of a word is chance, as in a checksum or an embedded image.
    return [(kind, re.compile(rf"(?<![A-Za-z0-9+])(?:{found.pattern})", found.flags)) for kind, found in formats]


def _looks_random(value: str) -> bool:
    bits = -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
    mixed = len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", value)) >= 3
    return len(value) >= 16 and bits > 3.2 and mixed and not _PLACEHOLDER.search(value)


def masked(prose: str, old: str = "") -> str:
    """An agent's words without what looks like a secret. The lines of `old` are left as they are."""
    for _, _, value in list(_secrets(File("notes", "", prose), prose.split("\n"), set(old.split("\n")))):
        prose = prose.replace(value, "[redacted]")
    return prose
