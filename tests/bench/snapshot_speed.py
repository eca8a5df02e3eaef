"""gpumem-analyze, report included, beside a bare pickle.load of the same snapshot."""

import sys
from pathlib import Path

from measure import ANALYZE, GPU, Row, cost_of, interleave

# os._exit leaves out the time that Python takes to free the objects.
LOAD = "import os, pickle, sys; data = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"


def rows(folder):
    snapshot = folder / "bert.pickle"
    cost_of(*GPU, sys.executable, Path(__file__).with_name("bert_history.py"), 300, snapshot)
    ours, load, quick = interleave(
        [ANALYZE, "-o", folder / "report.html", snapshot],
        [sys.executable, "-c", LOAD, snapshot],
        [sys.executable, "-c", f"import gc; gc.disable(); {LOAD}", snapshot],
    )
    what = f"Analysis and report of a snapshot of {snapshot.stat().st_size / 2**20:.0f} MiB"
    peer = f"`pickle.load`: {load.wall:.1f} s, or {quick.wall:.1f} s after `gc.disable()`"
    ratio = ours.wall / load.wall
    yield Row(what, f"{ours.wall:.1f} s", peer, ratio, "0.5", ratio <= 0.5)
    ratio = ours.mib / load.mib
    yield Row(
        "Its memory", f"{ours.mib:.0f} MiB", f"{load.mib:.0f} MiB", ratio, "0.5", ratio <= 0.5
    )
