"""The time that recording adds to BERT-base training, beside PyTorch's own history.

The jobs take turns, a few steps at a time, so that a noisy machine slows them alike. On the
stand-in, kernels cost nothing: this is the worst case for overhead.
"""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measure import GPU, RECORD, Row

TURNS, WARM_UP_TURNS, STEPS_PER_TURN = 105, 5, 3
LAUNCHERS = {"plain": [], "history": [], "gpumem": [RECORD], "native": [RECORD, "--native"]}


def job(mode):
    import torch
    from transformers import BertConfig, BertForMaskedLM

    if mode == "history":
        torch.cuda.memory._record_memory_history(stacks="python")
    with torch.device("cuda"):
        model = BertForMaskedLM(BertConfig())
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(1000, (16, 128)).cuda()
    for _ in sys.stdin:
        start = time.perf_counter()
        for _ in range(STEPS_PER_TURN):
            model(input_ids=tokens, labels=tokens).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        seconds = (time.perf_counter() - start) / STEPS_PER_TURN
        status = Path("/proc/self/status").read_text()
        print(seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024, flush=True)


def take_turns(folder):
    """For each mode, the seconds per step and the peak resident MiB after each turn."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    script = [sys.executable, Path(__file__).resolve()]
    jobs = {
        mode: subprocess.Popen([*GPU, *launcher, *script, mode], text=True, cwd=folder, **pipes)
        for mode, launcher in LAUNCHERS.items()
    }
    turns = {mode: [] for mode in jobs}
    for _ in range(TURNS):
        for mode, process in jobs.items():
            print(file=process.stdin, flush=True)
            turns[mode].append(tuple(map(float, process.stdout.readline().split())))
            time.sleep(0.03)  # The recorder's work belongs to its own job's turn.
    for process in jobs.values():
        process.communicate()
    return {mode: results[WARM_UP_TURNS:] for mode, results in turns.items()}


def rows(folder):
    turns = take_turns(folder)
    plain = turns.pop("plain")
    step = statistics.median(seconds for seconds, _ in plain)
    added = {
        mode: statistics.median(ours[0] - base[0] for ours, base in zip(results, plain)) / step
        for mode, results in turns.items()
    }
    mib = {mode: results[-1][1] - plain[-1][1] for mode, results in turns.items()}
    history = f"PyTorch's history: {added['history']:.0%}"
    ratio = added["gpumem"] / added["history"]
    what = f"Time added to a BERT-base step of {step * 1000:.0f} ms"
    yield Row(what, f"{added['gpumem']:.0%}", history, ratio, "0.25", ratio <= 0.25)
    yield Row(
        "With `--native`", f"{added['native']:.0%}", history, added["native"] / added["history"]
    )
    what = f"Memory added to the job in {TURNS * STEPS_PER_TURN} steps"
    history = f"PyTorch's history: {mib['history']:.0f} MiB"
    for name, ours in (what, mib["gpumem"]), ("With `--native`", mib["native"]):
        yield Row(name, f"{ours:.0f} MiB", history, ours / mib["history"], "32 MiB", ours <= 32)


if __name__ == "__main__":
    job(sys.argv[1])
