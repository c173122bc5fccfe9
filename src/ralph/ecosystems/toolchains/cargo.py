"""Rust with Cargo."""

from collections.abc import Iterator

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchains.model import Offer, Toolchain, offer


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of a crate or a workspace."""
    if "Cargo.toml" not in survey.paths:
        return
    scope = " --workspace" if survey.says(r"Cargo\.toml", r"^\[workspace\]") else ""
    yield offer("format", "cargo fmt --all --check", in_use=bool(survey.find(r"\.?rustfmt\.toml")), tool="cargo-fmt")
    yield offer("clippy", f"cargo clippy{scope} --all-targets -- -D warnings", tool="cargo-clippy")
    yield offer("types", f"cargo check{scope} --all-targets", in_use=False)
    yield offer("docs", f"RUSTDOCFLAGS='-D warnings' cargo doc{scope} --no-deps", in_use=False, tool="cargo")
    yield offer("security", "cargo audit", in_use=False, tool="cargo-audit")
    yield offer("tests", f"cargo test{scope}")


CARGO = Toolchain(name="rust", manifests=r"Cargo\.toml", offers=offers)
