"""gpumem-record as a launcher: streams, signals, exit statuses and file names."""

import os
import re
import shutil
import signal
import socket
import subprocess

import pytest
from support import BIN, LIB, PYTHON, RECORD, run


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_streams_and_status_pass_through(tmp_path, open_run):
    done = run(
        RECORD, "sh", "-c", "cat; echo warned >&2; exit 7", input="typed", cwd=tmp_path, status=7
    )
    assert done.stdout == "typed"
    assert done.stderr.startswith("warned\n")
    summary = open_run(tmp_path / "run.db").one("SELECT ending, exit_status, finished FROM run")
    assert tuple(summary) == ("exited", 7, 1)
    assert names(tmp_path) == ["run.db"]


def test_a_job_without_pytorch_is_told_why_nothing_was_recorded(tmp_path):
    done = run(RECORD, PYTHON, "-c", "pass", cwd=tmp_path)
    assert "Nothing was recorded: no process of the job loaded PyTorch" in done.stderr
    assert "add --driver" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGHUP])
def test_signals_reach_the_job_and_end_the_recorder_alike(tmp_path, open_run, number):
    code = (
        f"import signal, time; signal.signal({int(number)}, signal.SIG_DFL);"
        "print(flush=True); time.sleep(60)"
    )
    with subprocess.Popen(
        [RECORD, PYTHON, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        job.send_signal(number)
        assert job.wait(30) == -number
    assert open_run(tmp_path / "run.db").one("SELECT signal FROM run") == number


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_job_once(tmp_path, send):
    """Real-time signals queue, and the lower number is taken first."""
    code = (
        "from signal import *; both = [SIGRTMIN, SIGRTMIN + 1]; pthread_sigmask(SIG_BLOCK, both)\n"
        "print(flush=True)\n"
        "while sigwait(both) == SIGRTMIN: print('signalled')"
    )
    with subprocess.Popen(
        [RECORD, PYTHON, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True
    ) as job:
        job.stdout.readline()
        send(job.pid, signal.SIGRTMIN)
        job.send_signal(signal.SIGRTMIN + 1)
        assert job.stdout.read() == b"signalled\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 125, "no command to record"),
        (["--frobnicate", "true"], 125, "unknown option --frobnicate"),
        (["-o"], 125, "-o needs a value"),
        (["-o", "", "true"], 125, "-o needs a file name"),
        (["-o", "no/run.db", "true"], 125, "cannot create no/run.db: No such file"),
        (["-o", "run%", "true"], 125, "a % must be followed by"),
        (["-f", "-o", "/dev/null", "true"], 125, "it is not a plain file"),
        (["-o", ".", "true"], 125, "it is not a plain file"),
        (["--status", "true"], 125, "--status takes no command"),
        (["no-such-program"], 127, "cannot run no-such-program: No such file"),
        (["train.py"], 127, "try: gpumem-record python train.py"),
        (["/"], 126, "cannot run /: Permission denied"),
    ],
)
def test_a_failure_to_start_is_one_line_and_leaves_no_file(tmp_path, arguments, status, message):
    done = run(RECORD, *arguments, cwd=tmp_path, status=status)
    (line,) = done.stderr.splitlines()
    assert message in line
    assert names(tmp_path) == []


def test_an_earlier_file_stays_unless_it_is_overwritten(tmp_path, open_run):
    (tmp_path / "run.db").write_text("evidence")
    assert (
        "run.db exists, so this run goes into run.1.db" in run(RECORD, "true", cwd=tmp_path).stderr
    )
    run(RECORD, "true", cwd=tmp_path)
    run(RECORD, "-f", "no-such-program", cwd=tmp_path, status=127)
    assert names(tmp_path) == ["run.1.db", "run.2.db", "run.db"]
    assert (tmp_path / "run.db").read_text() == "evidence"
    run(RECORD, "-f", "--", "true", "-f", cwd=tmp_path)
    assert open_run(tmp_path / "run.db").one("SELECT command FROM run") == "true -f"


def test_the_file_name_takes_host_rank_pid_and_time(tmp_path):
    done = run(
        RECORD, "-o", "%h %r %p %t %%", "sh", "-c", "echo $PPID", cwd=tmp_path, env={"RANK": "5"}
    )
    (name,) = names(tmp_path)
    assert re.fullmatch(
        rf"{re.escape(socket.gethostname())} 5 {int(done.stdout)} \d{{8}}-\d{{6}} %", name
    )


def test_it_works_from_a_folder_with_spaces_and_ends_with_the_next_command(tmp_path):
    home = tmp_path / "my tools"
    shutil.copytree(LIB, home / LIB.relative_to(BIN.parent))
    (home / "bin").mkdir()
    program = shutil.copy(RECORD, home / "bin")
    code = "import torch; torch.empty(3 << 20, dtype=torch.uint8)"
    done = run(program, "-o", "my run.db", PYTHON, "-c", code, cwd=tmp_path)
    assert done.stderr.splitlines()[-2:] == [
        "gpumem-record: peak on cpu: 3.00 MiB",
        "gpumem-record: for the report, run: gpumem-analyze 'my run.db'",
    ]


def test_the_users_own_variables_come_first(tmp_path):
    env = {"LD_PRELOAD": "libm.so.6", "PYTHONPATH": "mine"}
    done = run(RECORD, "sh", "-c", "echo $LD_PRELOAD $PYTHONPATH", cwd=tmp_path, env=env)
    assert [value.split(os.pathsep)[0] for value in done.stdout.split()] == ["libm.so.6", "mine"]
