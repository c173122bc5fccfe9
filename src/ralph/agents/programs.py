"""What Ralph knows of each agent's program, as far as that is data."""

import tomllib
from pathlib import Path
from typing import get_args

import msgspec

from ralph.config.agent import CommandLine, Effort
from ralph.config.section import Section, Texts

TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
EFFORTS: Texts = get_args(Effort)[1:]


class StatePath(Section, frozen=True):
    variable: str = ""  # names a folder
    folder: str = ""  # below the home folder, if that variable is not set
    name: str = ""  # in that folder


class BillingSign(Section, frozen=True):
    """A setting of an agent's, or else a variable, that tells who pays."""

    says: str
    state: int = 0  # which of the agent's paths has the file
    file: str = "settings.json"
    key: str = ""  # with dots between its parts
    variable: str = ""
    holds: str = ""  # a part of the value, if not any value will do


class Program(Section, frozen=True):
    """How to start an agent. The fields that are not described are those of `Adapter`."""

    adapter: str = ""  # the class that reads a built-in agent's output
    command: CommandLine = ""
    on_linux: str = ""  # added to the usual command of an ACP agent
    working: Texts = ()  # further options for a call that may write
    read_only: Texts = ()  # for one that may not
    independent: Texts = ()  # and for one in a throwaway copy
    efforts: Texts = EFFORTS  # if the command takes one
    conversation: str = ""
    conversation_effort: str = ""
    install: str = ""
    login: str = ""
    reports_cost: bool = False
    defaults: dict[str, str] = {}  # variables that are set unless the user has
    state: tuple[StatePath, ...] = ()
    billing: tuple[BillingSign, ...] = ()  # the first that is there counts
    billed: str = "Ralph cannot tell what is billed"  # if none is

    # Where no option turns off a project's hooks and servers.
    settings: Texts = ()  # the project's JSON files
    harmless: Texts = ()  # the keys that a throwaway copy keeps in them
    extensions: Texts = ()  # the folders that it loses

    # Of an ACP agent.
    like: str = ""  # the built-in agent that is the same program
    mixes_notices: bool = False  # it sends its own notices and errors as if the model had said them


BUILT_IN = msgspec.convert(TABLES["built_in"], dict[str, Program])
READY = msgspec.convert(TABLES["acp"], dict[str, Program])
