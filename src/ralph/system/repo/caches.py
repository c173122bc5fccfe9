"""Files that tools make again by themselves."""

import re

# In the form of .gitignore. They are never committed, even if the project does not ignore them.
CACHES = (
    *("__pycache__/", "*.py[co]", "*.egg-info/", ".venv/", ".tox/", ".nox/", ".hypothesis/", ".*_cache/"),
    *(".coverage", ".coverage.*", "htmlcov/", "node_modules/", ".eslintcache", "*.tsbuildinfo", ".nyc_output/"),
    *("/target/debug/", "/target/release/", "/target/doc/", "/target/tmp/", ".rustc_info.json", "CACHEDIR.TAG"),
    *(".rustdoc_fingerprint.json", ".DS_Store", "*.ralph-tmp"),
    *("**/.ralph/session.json*", "**/.ralph/diagnostic-*.json", "**/.ralph/dashboard.html"),
)
NOT_CACHES = [f"--exclude={pattern}" for pattern in CACHES]  # options of `git ls-files`


def _as_regex(pattern: str) -> str:
    start = "^" if pattern.startswith("/") else "(?:^|/)"
    name = pattern.removeprefix("**").removeprefix("/").replace(".", r"\.").replace("*", "[^/]*")
    return start + name + ("" if name.endswith("/") else "$")


_CACHE = re.compile("|".join(map(_as_regex, CACHES)))


def is_cache(path: str) -> bool:
    """Tell whether `CACHES` covers a path. That of a folder ends in a slash."""
    return bool(_CACHE.search(path))
