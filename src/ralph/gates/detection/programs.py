"""What a single command is for, and why it must not be a gate, going by its words."""

import posixpath
import re
from collections.abc import Sequence

from ralph.gates.detection.shell import unquoted

FIXES = "writes fixes"
DEPLOYS = "deploys or publishes"
SECRET = "needs a secret"
INSTALLS = "installs packages"

_MAVEN_OR_GRADLE = r"(?:mvnw?|gradlew?)(?= )"
_SKIPS_TESTS = r"(?!.*(?:-DskipTests(?!=false)|test\.skip=true|-x test\b|--no-run|--collect-only))"

# The first row that matches the start of a command decides. Each is a family, a tool and a pattern.
# "compile" is for tools whose tests build what they need, and "build" for steps that others depend on.
_PURPOSES = (
    ("chore", "", r"\S+ (?:--version|--help|-V)$|(?:cargo|go) install|golangci-lint (?:version|config)"),
    ("tests", "pytest", r"(?:pytest|py\.test)(?!.* --(?:collect-only|benchmark-only|codspeed))"),
    ("tests", "unittest", r"unittest|nose2"),
    ("tests", "django", r"(?:manage\.py|django-admin|django) test"),
    ("tests", "jest", r"jest|(?:react-scripts|craco) test"),
    ("tests", "vitest", r"vitest(?! bench)"),
    ("tests", "mocha", r"_?mocha"),
    ("tests", "node", r"(?:node|tsx) (?:\S+ )*--test|ava|tap|tape|uvu|jasmine|borp|hardhat test"),
    ("tests", "bun", r"bun test"),
    ("tests", "deno", r"deno test"),
    ("tests", "go", r"(?:rich)?go test(?!.* -(?:bench|fuzz|c\b))|gotestsum|ginkgo"),
    ("tests", "cargo", rf"cargo (?:\+\S+ )?(?:--\S+ )*(?:test|nextest run){_SKIPS_TESTS}"),
    ("format", "spotless", rf"{_MAVEN_OR_GRADLE}(?: -\S+)* (?:spotless:check|spotlessCheck|ktlintCheck)(?: -\S+)*$"),
    ("lint", "jvm-lint", rf"{_MAVEN_OR_GRADLE}(?: -\S+)* (?:checkstyle\S*|pmd:check|detekt|lint\w*)(?: -\S+)*$"),
    ("tests", "jvm", rf"mvnw?{_SKIPS_TESTS} (?:\S+ )*(?:test|verify|package|install)"),
    ("tests", "jvm", rf"gradlew?{_SKIPS_TESTS} (?:\S+ )*(?:\S*:)?(?:test\w*|\w+Tests?|check|build)"),
    ("tests", "rspec", r"(?:parallel_)?rspec"),
    ("tests", "minitest", r"rails test(?::all)?"),
    ("tests", "phpunit", r"(?:simple-)?phpunit|pest|paratest|artisan test"),
    ("tests", "dotnet", r"dotnet test"),
    ("tests", "ctest", r"ctest"),
    ("tests", "other", r"(?:meson|mix|swift|dart|flutter|sbt|stack|cabal|lein|bazel|zig build) test|bats|prove|busted"),
    ("browser", "", r"playwright test|cypress run|karma|ng (?:test|e2e)|wdio|rails test:system"),
    ("format", "ruff-format", r"ruff format"),
    ("format", "black", r"black"),
    ("format", "isort", r"isort"),
    ("format", "prettier", r"prettier"),
    ("format", "rustfmt", r"cargo (?:\+\S+ )?fmt|rustfmt"),
    ("format", "formatter", r"(?:deno|dprint) fmt|dprint check|(?:dotnet|mix|dart|biome) format|php-cs-fixer|pint"),
    ("clippy", "clippy", r"cargo (?:\+\S+ )?clippy"),
    ("lint", "ruff", r"ruff"),
    ("lint", "flake8", r"flake8"),
    ("lint", "pylint", r"pylint"),
    ("lint", "eslint", r"eslint|(?:next|ng|expo) lint|xo|standard"),
    ("lint", "biome", r"biome (?:ci|check|lint)|oxlint"),
    ("lint", "stylelint", r"stylelint"),
    ("lint", "vet", r"go vet"),
    ("lint", "golangci-lint", r"golangci-lint|staticcheck"),
    ("lint", "rubocop", r"rubocop|standardrb"),
    ("lint", "phpcs", r"phpcs"),
    ("lint", "deno-lint", r"deno lint"),
    ("lint", "shellcheck", r"shellcheck"),
    ("lint", "imports", r"lint-imports"),
    ("lint", "migrations", r"manage\.py makemigrations (?:\S+ )*--check"),
    ("types", "mypy", r"mypy"),
    ("types", "pyright", r"(?:based)?pyright|ty check"),
    ("types", "tsc", r"(?:vue-)?tsc (?:\S+ )*--noEmit|svelte-check|tsd|(?:astro|deno|flow) check"),
    ("types", "phpstan", r"phpstan|psalm"),
    ("types", "sorbet", r"srb tc|steep check"),
    ("security", "bandit", r"bandit|brakeman|gosec"),
    ("compile", "", rf"(?:cargo (?:\+\S+ )?|go |dotnet |swift )(?:build|check)|deno bundle|{_MAVEN_OR_GRADLE}.*|build"),
    ("compile", "cmake", r"cmake"),
    ("docs", "", r"sphinx-build|sphinx|mkdocs|cargo (?:\+\S+ )?doc|typedoc|vitepress|docusaurus"),
    ("build", "tsc", r"(?:vue-)?tsc"),
    ("build", "bundler", r"(?:vite|next|nuxt|astro|ng|react-scripts|nest) build|webpack|rollup|tsup|esbuild|unbuild"),
    ("prepare", "", r"(?:prisma|buf|sqlc) generate|graphql-codegen|protoc|svelte-kit sync|nux[ti] prepare"),
    ("prepare", "", r"configure|autogen\.sh|autoreconf|meson (?:setup|compile)|setup\.py build_ext|maturin develop"),
    ("prepare", "", r"manage\.py (?:compilemessages|collectstatic)|(?:rails|rake) (?:db:test:prepare|compile)"),
    ("prepare", "copy", r"cp \S+[.-](?:example|sample|dist|template)\S* \S+$"),
    ("chore", "", r"echo|printf|set|mkdir|rm|true|exit|rimraf|(?:npm|pnpm|yarn|bun) (?:ci|i|install)|uv sync"),
)

# A formatter rewrites files unless it has one of the options that follow its name.
_FORMATTERS = (
    r"(?:black|isort|ruff format|rustfmt|cargo (?:\+\S+ )?fmt|(?:deno|dprint) fmt|(?:dotnet|mix|dart) format"
    r"|php-cs-fixer fix|pint|rector|go mod tidy)(?!\S)"
    r"(?!.* (?:--check\S*|--?diff|-c|--dry-run|--verify-no-changes|--test|--set-exit-if-changed|--version)(?!\S))"
)
_FIXING_OPTION = r"--(?:fix|fix-only|unsafe-fixes|write|apply|apply-unsafe|auto-?correct\S*|in-place)"
_OBJECTIONS = (
    (FIXES, rf"{_FORMATTERS}|go fmt|phpcbf|pre-commit run|prek|lint-staged|git commit|cargo fix|pyupgrade|sed -i"),
    (FIXES, rf".* (?:{_FIXING_OPTION}|--snapshot-update|spotless:apply|spotlessApply)"),
    (FIXES, r"(?!mvn).* --update-?[Ss]napshots?"),  # Maven's option is about dependencies
    (FIXES, r"(?:prettier|gofmt|gofumpt|goimports|shfmt) (?:\S+ )*-\w*w|rubocop (?:\S+ )*-[aAx]"),
    (FIXES, r"(?:jest|vitest) (?:\S+ )*(?:-u|--update)|(?:clang-format|autopep8|yapf) (?:\S+ )*-i"),
    (DEPLOYS, r"(?:git|docker|gem|dotnet nuget) push|twine upload|terraform apply|(?:s?cp|rsync) .*\S+@\S+:\S*"),
    (DEPLOYS, r"kubectl|helm|aws|gcloud|gsutil|az|vercel|netlify|heroku|fly(?:ctl)?|ssh|gh|gh-pages|ansible-playbook"),
    (DEPLOYS, r"semantic-release|goreleaser|codecov|coveralls|sonar-scanner|curl .*(?:-X ?(?:POST|PUT)|-[dFT]|--data)"),
    (DEPLOYS, r"(?!echo|printf)\S+ (?:run |-\S+ )*(?:deploy|publish|gh-deploy)"),
    (DEPLOYS, rf"{_MAVEN_OR_GRADLE}.* (?:\S*:)?(?:deploy|publish\w*|release:\w+|sonar\w*|jib\S*)"),
    (INSTALLS, r"pip3? install|go get|(?:npm|pnpm) (?:i|install) (?:\S+ )*(?:-g|--global)|(?:gem|brew) install"),
    ("never ends", r".* --watch(?:All)?|vitest (?:watch|dev)|nodemon"),
    ("needs Docker", r"docker|docker-compose|podman|cross"),
    ("needs root", r"sudo|apt|apt-get"),
)

_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv|pipx|rye|coverage) run|(?:npm|pnpm|yarn|bundle|composer) exec|go tool|uvx|npx|bunx"
    r"|xvfb-run|nyc|c8|istanbul cover|dotenv|time|timeout|exec|command|php|python[\d.]*|(?:ba|z)?sh|ruby"
    r"|node(?=.* \S*node_modules/))"
    r"(?: |$)"
)
_VALUED_OPTION = re.compile(
    r"--(?:extra|group|only-group|with|python|package|project|directory|from|reporter|exclude|include|source|rcfile"
    r"|require|env-file)|-[WXdre]"
)
_SECRET_NAME = re.compile(r"(?i)(?:^|_)(?:token|secrets?|passw(?:or)?d|(?:api|access|private)_?key|credentials)(?:_|$)")


def core(words: Sequence[str]) -> list[str]:
    """A command from the program that does the work: `pytest -q` of `uv run --locked python -m pytest -q`."""
    rest = [unquoted(word) for word in words]
    while rest:
        launcher = _LAUNCHER.match(" ".join([posixpath.basename(rest[0]), *rest[1:]]))
        if not launcher:
            break
        is_shell = launcher[0].strip().endswith("sh")
        rest = rest[len(launcher[0].split()) :]
        while rest and (rest[0].startswith("-") or rest[0].isdigit()):
            has_value = _VALUED_OPTION.fullmatch(rest[0]) and not is_shell
            rest = rest[2 if has_value else 1 :]
    return rest


def purpose(words: Sequence[str]) -> tuple[str, str]:
    """The family of a command and its tool. Both are empty for a command that is not known."""
    text = _text(words)
    return next(((family, tool) for family, tool, pattern in _PURPOSES if _starts(pattern, text)), ("", ""))


def tools_named_in(name: str) -> set[str]:
    """The tools that the name of a hook or an action stands for, such as `astral-sh/ruff-action`."""
    return {tool for _, tool, _ in _PURPOSES if tool and re.search(rf"(?<![a-z]){tool}(?![a-z])", name)}


def objection(words: Sequence[str]) -> str:
    """Why a command must not run as a gate, if there is a reason."""
    text = _text(words)
    for reason, pattern in _OBJECTIONS:
        if _starts(pattern, text):
            return reason
    variables = re.findall(r"\$[{(]?(\w+)", " ".join(words))
    return SECRET if not text.startswith("echo") and any(map(is_secret, variables)) else ""


def is_secret(variable: str) -> bool:
    """Whether the name of a variable says that it holds a secret."""
    return bool(_SECRET_NAME.search(variable))


def without_fixes(words: Sequence[str]) -> tuple[str, ...]:
    """The form of a linter's or formatter's command that only reports, as far as dropping an option gives one."""
    is_prettier = purpose(words)[1] == "prettier"
    kept = [word for word in words if not re.fullmatch(rf"{_FIXING_OPTION}|-[aAw]", word)]
    return (*kept, "--check") if is_prettier else tuple(kept)


def _text(words: Sequence[str]) -> str:
    program, *arguments = core(words) or [""]
    return " ".join([re.sub(r"\.(?:[cm]?js|phar)$", "", posixpath.basename(program)), *arguments])


def _starts(pattern: str, text: str) -> bool:
    return bool(re.match(rf"(?:{pattern})(?!\S)", text[:1000]))
