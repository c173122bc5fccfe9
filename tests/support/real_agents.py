"""The real agent CLIs, against a scripted model on loopback.

    with real_agent("claude", [{"shell": "touch a"}, {"text": "Done."}]) as real:
        real.project.create()
        real.project.ralph("once")      # `real.model.requests` holds what the model was sent

`real.project` is a `Project` whose `claude` is the real one, with a throwaway HOME, a dummy key and nothing of the
developer's environment. Under root, a shim first hands the files to `nobody` and becomes that user, in a network
namespace that holds only the model.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import shutil
import socket
import struct
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from support import tools
from support.project import Project
from support.scripted_model import ScriptedModel

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "opencode": "opencode-ai@1.19.5",
    "codex": "@openai/codex@0.177.3",
    "gemini": "@google/gemini-cli@0.72.0",
}
ACP_PACKAGES = {"copilot": "@github/copilot@1.0.102", "qwen": "@qwen-code/qwen-code@0.24.4"}
KEY = "dummy-key-for-tests"
NOBODY = 65534
SHIM = """#!/bin/sh
[ "$(id -u)" = 0 ] || exec "{program}" "$@"
chown -R {user}:{user} "{root}/project" "{root}/home"
exec {enter} setpriv --reuid {user} --regid {user} --clear-groups "{program}" "$@"
"""


@contextlib.contextmanager
def real_agent(name, script):
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-agent-")))  # pytest's is private
        root.chmod(0o755)
        with ThreadPoolExecutor(1) as thread:  # a namespace belongs to a thread
            model, network = thread.submit(_isolated, script).result()
        stack.enter_context(model)
        enter = f"nsenter --net=/proc/{os.getpid()}/fd/{stack.enter_context(network).fileno()}" if network else ""

        project, home = Project(root), root / "home"
        stack.callback(project.close)
        programs = readable(tools.npm((PACKAGES | ACP_PACKAGES)[name]), root) / "node_modules"
        (project.control / "claude").unlink()
        for program in programs / ".bin" / name, shutil.which("bwrap"):
            if program:
                shim = project.control / Path(program).name
                shim.write_text(SHIM.format(program=program, user=NOBODY, root=root, enter=enter))
                shim.chmod(0o755)
        with (home / ".gitconfig").open("a") as file:
            file.write("[safe]\ndirectory = *\n")
        node = readable(Path(tools.program("node")).resolve().parent, root)
        project.env["PATH"] += f":{node}:{programs}:/usr/sbin"
        project.env |= {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"} | _SETUP[name](model.url, home)
        yield SimpleNamespace(project=project, model=model, program=programs / ".bin" / name)


def _isolated(script):
    """The model, and its network namespace where one can be had."""
    if os.geteuid() != 0 or ctypes.CDLL(None).unshare(0x40000000):  # CLONE_NEWNET
        return ScriptedModel(script), None
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up
    return ScriptedModel(script), Path("/proc/thread-self/ns/net").open("rb")


def readable(folder, root, leave_out=()):
    """A folder that `nobody` can reach: itself, or else a copy."""
    if os.geteuid() != 0 or all(each.stat().st_mode & 0o001 for each in (folder, *folder.parents)):
        return folder
    ignore = shutil.ignore_patterns(*leave_out)
    return shutil.copytree(folder, root / folder.name, symlinks=True, ignore=ignore, copy_function=tools.link_or_copy)


def _claude(url, home):
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, **quiet}


def _opencode(url, home):
    provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}}
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps({"model": "anthropic/claude-sonnet-4-5", "provider": provider}),
        "npm_config_registry": url,
        **{f"OPENCODE_DISABLE_{what}": "1" for what in ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD")},
    }


def _codex(url, home):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
        "analytics.enabled = false\nfeatures.plugins = false\n"
        f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}/v1"\n'
        'env_key = "OPENAI_API_KEY"\nwire_api = "responses"\n'
    )
    return {"OPENAI_API_KEY": KEY}


def _gemini(url, home):
    settings = {
        "model": {"name": "gemini-2.5-pro"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}


def _copilot(url, home):
    provider = {"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_API_KEY": KEY}
    return {**provider, "COPILOT_MODEL": "claude-sonnet-4.6", "COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}


def _qwen(url, home):
    settings = {
        "security": {"auth": {"selectedType": "anthropic"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    (home / ".qwen").mkdir()
    (home / ".qwen/settings.json").write_text(json.dumps(settings))
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_MODEL": "claude-sonnet-4-5"}


_SETUP = {
    "claude": _claude,
    "opencode": _opencode,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
    "qwen": _qwen,
}
