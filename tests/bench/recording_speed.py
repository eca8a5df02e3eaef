"""The time that recording adds to BERT-base training, beside PyTorch's own history.

    scripts/standin --mib 65536 .venv/bin/python tests/bench/recording_speed.py [--native]

Three jobs take turns, a few steps at a time, so that a noisy machine slows them alike. On the
stand-in, kernels cost nothing: this is the worst case for overhead.
"""

import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TURNS, WARM_UP_TURNS, STEPS_PER_TURN = 65, 5, 5
RECORD = Path(os.environ.get("GPUMEM_BIN", Path(sys.executable).parent), "gpumem-record")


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
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(seconds, resident_pages * os.sysconf("SC_PAGESIZE"), flush=True)


def take_turns(folder):
    """For each mode, the seconds per step and the resident bytes after each turn."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": folder}
    script = [sys.executable, str(Path(__file__).resolve())]
    jobs = {
        mode: subprocess.Popen([*launcher, *script, mode], **pipes)
        for mode, launcher in (("plain", []), ("history", []), ("gpumem", [RECORD, *sys.argv[1:]]))
    }
    turns = {mode: [] for mode in jobs}
    for _ in range(TURNS):
        for mode, process in jobs.items():
            print(file=process.stdin, flush=True)
            turns[mode].append(tuple(map(float, process.stdout.readline().split())))
            time.sleep(0.03)  # The recorder's work belongs to its own job's turn.
    for process in jobs.values():
        process.communicate()
    return {mode: rows[WARM_UP_TURNS:] for mode, rows in turns.items()}


def main():
    with tempfile.TemporaryDirectory() as folder:
        turns = take_turns(folder)
        path = Path(folder, "run.db")
        (events,) = sqlite3.connect(path).execute("SELECT count(*) FROM events").fetchone()
        print(f"{events:,} events, {path.stat().st_size / events:.1f} bytes each")
    plain = turns.pop("plain")
    step = statistics.median(seconds for seconds, _ in plain)
    print(f"a plain step takes {step * 1000:.1f} ms")
    added = {}
    for mode, rows in turns.items():
        added[mode] = statistics.median(row[0] - base[0] for row, base in zip(rows, plain))
        extra_mib = (rows[-1][1] - plain[-1][1]) / 2**20
        print(f"{mode} adds {added[mode] / step:.1%} to it, and {extra_mib:.0f} MiB to the job")
    print(f"gpumem adds {added['gpumem'] / added['history']:.2f} of the time that the history adds")


if __name__ == "__main__":
    main() if all(word.startswith("--") for word in sys.argv[1:]) else job(sys.argv[1])
