"""kill -9 at random moments: the file opens, says that it was cut short, and has what it should."""

import mmap
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import RECORD, analyze, build_job

MOMENTS, AT_ONCE = 100, 6
OPTIONS = [[], ["--compact"]]
PID, ALLOCATIONS, STOP, FINISHED = range(4)


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    source = Path(__file__).parent / "jobs" / "counter.c"
    return build_job(source, tmp_path_factory.mktemp("counter"), "-O1")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def kill_after(counter, folder, victims, delay, options):
    """Returns the allocations that the job had made a second before the kill, and in the end."""
    folder.mkdir()
    with open(folder / "progress", "w+b") as file:
        file.truncate(32)
        progress = memoryview(mmap.mmap(file.fileno(), 32)).cast("q")
    command = [RECORD, *options, counter]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as recorder:
        try:
            wait_until(lambda: progress[ALLOCATIONS])
            if delay > 1:  # The first event waits for the C library's symbols.
                wait_until(lambda: analyze(folder / "run.db")["devices"])
            time.sleep(max(delay - 1, 0))
            earlier = progress[ALLOCATIONS] if delay > 1 else 0
            time.sleep(min(delay, 1))
            if "recorder" in victims:
                recorder.kill()
            if "job" in victims:
                os.kill(progress[PID], signal.SIGKILL)
            assert recorder.wait(120) == -signal.SIGKILL
        finally:
            progress[STOP] = 1
    if "job" not in victims:
        wait_until(lambda: progress[FINISHED])
    return earlier, progress[ALLOCATIONS]


@pytest.mark.parametrize("victims", ["job", "recorder", "job and recorder"])
def test_kill_at_random_moments(counter, tmp_path, open_run, victims):
    def trial(number):
        folder = tmp_path / str(number)
        delay = random.Random(f"{victims} {number}").uniform(0, 0.6 if victims == "job" else 1.6)
        earlier, made = kill_after(counter, folder, victims, delay, OPTIONS[number % 2])
        results = analyze("--save-db", folder / "plain.db", folder / "run.db")
        query = "SELECT size FROM events WHERE kind = 'alloc' ORDER BY id"
        sizes = open_run(folder / "plain.db").column(query)
        assert sizes == list(range(1, len(sizes) + 1))
        summaries = " ".join(finding["summary"] for finding in results["findings"])
        if victims == "job":
            assert made <= len(sizes) <= made + 1
            assert "SIGKILL" in summaries
        else:
            assert earlier <= len(sizes) <= made + 1
            assert results["complete"] is False
            assert "cut short" in summaries
        assert sorted(os.listdir(folder)) == ["plain.db", "progress", "run.db"]

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(trial, range(MOMENTS)))
