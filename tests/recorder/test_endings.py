"""However a job ends, it does so as it would have, and the file has all that it did before."""

import os
import pty
import signal
import subprocess
import textwrap
from contextlib import suppress

import pytest
from support import PYTHON, RECORD, analyze

START = """
    import ctypes, os, signal, subprocess, sys, time, torch
    kept = torch.empty(4321, dtype=torch.uint8)
"""


@pytest.mark.parametrize(
    ("ending", "status"), [("os._exit(3)", 3), ("ctypes.string_at(8)", -signal.SIGSEGV)]
)
def test_a_sudden_end_loses_nothing(record, ending, status):
    recording = record(f"{START}\n    {ending}", status=status, before=["prlimit", "--core=0"])
    assert recording.alloc(4321)
    summary = recording.one("SELECT finished, coalesce(exit_status, -signal) FROM run")
    assert tuple(summary) == (1, status)
    assert analyze(recording.path)["complete"] is True


def test_a_warning_signal_lets_the_job_save_and_go_on(record):
    """Slurm sends the signal of --signal, then SIGCONT and SIGTERM, to what it has started."""
    recording = record(
        START
        + """
    signals = [signal.SIGUSR1, signal.SIGUSR2, signal.SIGURG, signal.SIGTERM]
    for number in signals:
        signal.signal(number, lambda number, _: saved.append(torch.empty(5000 + number)))
    saved = []
    for count, number in enumerate(signals):
        subprocess.run(["sh", "-c", f"kill -CONT {os.getppid()}; kill -{number:d} {os.getppid()}"])
        while len(saved) == count:
            time.sleep(0.01)
    print(len(saved))
    sys.exit(99)
    """,
        status=99,
    )
    assert recording.done.stdout == "4\n"
    assert recording.alloc(4 * (5000 + signal.SIGTERM))


def test_a_child_that_outlives_the_job_runs_on(record):
    recording = record(
        START
        + """
    recorder = os.getppid()
    made, told = os.pipe()
    if os.fork() == 0:
        torch.empty(4322, dtype=torch.uint8)
        os.close(told)
        while open(f"/proc/{recorder}/stat").read().split()[2] != "Z":
            time.sleep(0.01)
        for _ in range(100000):
            torch.empty(64)
        print("done", flush=True)
        os._exit(0)
    os.close(told)
    os.read(made, 1)
    """
    )
    assert recording.done.stdout == "done\n"
    assert recording.alloc(4322)
    assert "outlived the job" in recording.done.stderr
    assert recording.one("SELECT finished FROM run") == 1


def test_a_crash_of_the_recorder_leaves_the_job_its_status(record):
    recording = record(
        START
        + """
    os.kill(os.getppid(), signal.SIGSEGV)
    for _ in range(100000):
        torch.empty(64)
    print("done")
    sys.exit(7)
    """,
        status=7,
    )
    assert recording.done.stdout == "done\n"
    assert "the recorder has crashed" in recording.done.stderr
    assert analyze(recording.path)["complete"] is False


def on_a_terminal(folder, script, dialogue):
    """Types each answer when its prompt appears. Returns the exit status and all that was shown."""
    (folder / "job.py").write_text(textwrap.dedent(script))
    ours, theirs = pty.openpty()
    command = ["timeout", "300", "setsid", "--ctty", "--wait", RECORD, PYTHON, "job.py"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    shown, answered = b"", 0
    with subprocess.Popen(command, cwd=folder, **streams) as recorder:
        os.close(theirs)
        with suppress(OSError), open(ours, "r+b", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
                if dialogue and dialogue[0][0] in shown[answered:]:
                    terminal.write(dialogue.pop(0)[1])
                    answered = len(shown)
    return recorder.returncode, shown.decode()


def test_ctrl_c_interrupts_the_job_once(tmp_path, open_run):
    script = (
        START
        + """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        print("training", flush=True)
        time.sleep(300)
    except KeyboardInterrupt:
        time.sleep(1)
        saved = torch.empty(4322, dtype=torch.uint8)
        raise
    """
    )
    status, shown = on_a_terminal(tmp_path, script, [(b"training", b"\x03")])
    assert status == -signal.SIGINT
    assert shown.count("KeyboardInterrupt") == 1
    assert "gpumem-analyze run.db" in shown
    assert open_run(tmp_path / "run.db").alloc(4322)


def test_pdb_has_the_terminal(tmp_path, open_run):
    dialogue = [(b"(Pdb)", b"p torch.empty(4322).numel() + 1\n"), (b"(Pdb)", b"continue\n")]
    status, shown = on_a_terminal(tmp_path, START + "\n    breakpoint()\n    pass", dialogue)
    assert (status, dialogue) == (0, [])
    assert "4323" in shown
    assert open_run(tmp_path / "run.db").alloc(4 * 4322)
