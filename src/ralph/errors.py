"""The one exception for failures that Ralph expects. Anything else is a bug."""

import errno


class RalphError(Exception):
    """A failure the user can act on: what went wrong, and what to do about it."""

    def __init__(self, cause: str, cure: str = "") -> None:
        super().__init__(cause, cure)
        self.cause = cause
        self.cure = cure

    def __str__(self) -> str:
        return f"{self.cause} {self.cure}".strip()


def explain(error: Exception) -> RalphError:
    """Any failure as a cause and a cure. A bug's traceback goes to a file."""
    if isinstance(error, RalphError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return RalphError("The disk is full.", "Free some space (`ralph clean` helps) and run the command again.")
    if isinstance(error, OSError) and error.filename:
        return RalphError(f"{error.filename}: {error.strerror}.", "Check the path and its permissions.")
    return RalphError(f"Ralph hit a bug: {error!r}.", _log_traceback(error))


def _log_traceback(error: Exception) -> str:
    import tempfile
    import traceback

    from ralph import __version__
    from ralph.text import redact

    with tempfile.NamedTemporaryFile("w", prefix="ralph-bug-", suffix=".log", errors="replace", delete=False) as log:
        log.write(redact(f"ralph {__version__}\n{''.join(traceback.format_exception(error))}"))
    return f"Your work is kept. Please report it with {log.name}."
