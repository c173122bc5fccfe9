"""What holds for the README and every page under docs/."""

import re
import runpy
import shlex
import tomllib
from urllib.parse import unquote, urlsplit

import click
import pytest

from ralph import config
from ralph.cli.main import cli
from ralph.config.load import parse
from support import manual

every_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
COMMAND = re.compile(r"(?:^|^ExecStart=|run: |\$ |\$\(|&& |\| |; )(?:[A-Z_]+=\S* )*(?:\S*/)?w?ralph(?= |$)(.*)")


def arguments(line):
    """Of each `ralph` in a line of shell."""
    while found := COMMAND.search(line):
        line = found[1]
        lexer = shlex.shlex(line.replace(" 2>", " >"), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        while (word := lexer.get_token()) is not None and not re.fullmatch(r"[();<>|&]+", word):
            words.append(word)
        yield words


def parse_line(words):
    """As the command line does, without running the command."""
    command, context = cli, None
    while True:
        context = click.Context(command, context, command.name, **command.context_settings)
        try:
            words = click.Command.parse_args(command, context, words)
        except click.exceptions.Exit:  # --help or --version
            return
        if not isinstance(command, click.Group) or not words:
            return
        _, command, words = command.resolve_command(context, words)


@every_page
def test_every_command_line_parses(page, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # a command takes over the signals of its process
    for language, text in manual.blocks(page):
        for line in text.replace("\\\n", " ").splitlines() if language != "text" else ():  # `text` is output
            for words in arguments(line.strip()):
                print(line)
                parse_line(words)


@pytest.mark.parametrize("line", ["ralph lop", "ralph loop --job 2", "cd a && X=1 wralph task ad", "ralph run ."])
def test_a_wrong_line_would_be_caught(line, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(Exception, match=r"(?i)no (such )?(command|option)|missing"):
        parse_line(next(arguments(line)))


@every_page
def test_every_toml_block_is_valid_configuration(page):
    for language, text in manual.blocks(page):
        if language == "toml" and not {"project", "tool", "profile"} & set(tomllib.loads(text)):  # another's file
            parse(text.encode(), page.name)


@every_page
def test_every_relative_link_resolves(page):
    for link in map(urlsplit, manual.links(page)):
        if not link.scheme:
            target = page.parent / unquote(link.path) if link.path else page
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in manual.anchors(target), link.geturl()


def test_the_readme_links_to_every_page():
    linked = {manual.ROOT / urlsplit(link).path for link in manual.links("README.md")}
    assert {page.name for page in manual.PAGES if page not in linked} == {"README.md"}


def test_the_pages_that_messages_name_exist():
    sources = manual.ROOT.glob("src/ralph/**/*.py")
    named = {name for file in sources for name in re.findall(r"\bdocs/[a-z-]+\.md", file.read_text())}
    assert "docs/configuration.md" in named
    assert [name for name in named if not (manual.ROOT / name).exists()] == []


def test_the_references_say_what_the_code_does():
    for page, text in runpy.run_path(str(manual.ROOT / "scripts/references.py"))["pages"]().items():
        assert page.read_text(encoding="utf-8") == text, f"{page.name} is out of date: run `make docs`"


def test_the_layers_of_settings_win_in_the_documented_order(tmp_path, monkeypatch):
    [(_, example)] = manual.blocks("docs/configuration.md")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "ralph").mkdir()
    (tmp_path / "ralph/ralph.toml").write_text("[loop]\nmax_iterations = 4\njobs = 2\n")
    assert config.load(tmp_path).loop.max_iterations == 4

    (tmp_path / "ralph.toml").write_text(example)
    settings = config.load(tmp_path)
    assert (settings.loop.max_iterations, settings.loop.jobs, settings.agent.model) == (30, 2, "opus")

    for name, value in {"LOOP_MAX_ITERATIONS": "2", "MODEL": "haiku", "QUALITY_GATES": '["tests"]'}.items():
        monkeypatch.setenv(f"RALPH_{name}", value)
    settings = config.load(tmp_path)
    assert (settings.loop.max_iterations, settings.agent.model, settings.quality.gates) == (2, "haiku", ("tests",))
    assert config.load(tmp_path, {"loop.max_iterations": 1}).loop.max_iterations == 1
