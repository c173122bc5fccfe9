import argparse
import contextlib
import sys
import tempfile
import traceback
from pathlib import Path

from ralph.system import files
from support import mixing
from support.mixing.machine import Machine
from support.project import Project

parser = argparse.ArgumentParser(description=mixing.__doc__)
parser.add_argument("--runs", type=int, default=500)
parser.add_argument("--seed", type=int, default=1, help="of the first run")
given = parser.parse_args()

failed = starts = kills = 0
for seed in range(given.seed, given.seed + given.runs):
    root = Path(tempfile.mkdtemp(prefix=f"ralph-mix-{seed}-")).resolve()
    machine = Machine(Project(root), seed)
    try:
        with (root / "log").open("w") as log, contextlib.redirect_stdout(log), contextlib.closing(machine.project):
            machine.play()
    except Exception as error:
        failed += 1
        print(f"Seed {seed}: {traceback.format_exception_only(error)[-1].strip()} See {root / 'log'}.", flush=True)
    else:
        files.remove_folder(root)
    starts += machine.starts
    kills += machine.kills
print(f"{failed} of {given.runs} runs broke a promise. Ralph was started {starts} times, and killed {kills} times.")
sys.exit(bool(failed))
