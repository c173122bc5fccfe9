"""Go modules."""

import shutil
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchains.model import Offer, Toolchain, offer

# `gofmt -l` exits 0 when it lists files, and `gofmt .` would check vendored code too.
_GOFMT = (
    "set -o pipefail; find . -name '*.go' -not -path '*/vendor/*' -not -path '*/testdata/*' -exec gofmt -l {} +"
    " | awk '{print \"Would reformat: \" $0} END {exit (NR > 0)}'"
)


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of a module. `./...` stops at the modules below it."""
    if "go.mod" not in survey.paths:
        return
    has_settings = any(place.find(r"\.golangci\.\w+") for place in survey.upwards())
    linter = "golangci-lint run" if has_settings and shutil.which("golangci-lint") else "go vet ./..."
    yield offer("format", _GOFMT, in_use=False, tool="gofmt")
    for each in (
        offer("lint", linter),
        offer("types", "go build -o /dev/null ./...", in_use=False),
        offer("security", "govulncheck ./...", in_use=False),
        offer("tests", "go test ./..."),
    ):
        yield replace(each, covers_nested=False)


GO = Toolchain(name="go", manifests=r"go\.mod", offers=offers, has_nested_packages=True, package_name=r"^module (\S+)")
