"""What the parts of the benchmark share."""

import os
import statistics
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("GPUMEM_BIN", ROOT / "build" / "bin"))
RECORD, ANALYZE = BIN / "gpumem-record", BIN / "gpumem-analyze"
PROGRAMS = ROOT / "build" / "bench"
GPU = [ROOT / "scripts" / "standin", "--mib", "65536"]
ROUNDS = 3

Cost = namedtuple("Cost", "wall cpu mib")
# `ratio` is ours to the peer's, and `met` says whether the goal was.
Row = namedtuple("Row", "what ours peer ratio goal met", defaults=["", None, "", True])


def cost_of(*command):
    """GNU time gives the memory: a child of this process would start from this one's peak."""
    start = time.monotonic()
    done = subprocess.run(
        ["time", "-f", "%U %S %M", *map(str, command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    user, system, kib = map(float, done.stderr.split()[-3:])
    return Cost(time.monotonic() - start, user + system, kib / 1024)


def interleave(*commands):
    """The median costs of commands that take turns."""
    rounds = [[cost_of(*command) for command in commands] for _ in range(ROUNDS)]
    return [Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds)]
