"""What is said of a file that was trimmed hard, replaced, or cut short at its very start."""

import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from storage.storage_support import findings, query
from support import ANALYZE, RECORD, analyze, build_job, run

SMALL = ["--max-size", "256k"]


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    source = Path(__file__).parent / "jobs" / "steps.c"
    return build_job(source, tmp_path_factory.mktemp("steps"), "-g")


def change(before, after):
    return run(ANALYZE, "--baseline", before, after, cwd=after.parent).stdout


def test_a_comparison_counts_what_was_dropped(steps, tmp_path):
    whole, trimmed, longer = (tmp_path / f"{name}.db" for name in ("whole", "trimmed", "longer"))
    run(RECORD, "-o", whole, steps, 200, 100, 1, 900)
    run(RECORD, "-o", trimmed, *SMALL, steps, 200, 100, 1, 900)
    run(RECORD, "-o", longer, *SMALL, steps, 300, 100, 1, 0)
    same = change(whole, trimmed)
    assert "this run's dropped events, which reached 900 MiB" in same
    assert "Only the baseline ran out" not in same and "number of steps" not in same
    other = change(trimmed, longer)
    assert "the baseline's dropped events, which reached 900 MiB" in other
    assert "Only the baseline ran out" in other and "300 here, and 200 in the baseline" in other


def test_a_failed_rank_is_not_cleared_of_an_oom_that_was_dropped(steps, tmp_path):
    files = [tmp_path / f"{rank}.db" for rank in range(2)]
    for rank, file in enumerate(files):
        run(RECORD, "-o", file, *SMALL, steps, 200, 100, 0, 900 * rank, env={"RANK": str(rank)})
    with closing(sqlite3.connect(files[1])) as database:
        database.executescript(
            """
            INSERT INTO _strings (text) VALUES ('uncaught_exception'), ('OutOfMemoryError');
            INSERT INTO _facts (process, name, value) SELECT 1, max(id) - 1, max(id) FROM _strings
            """
        )
    [failed] = [each for each in analyze(*files)["findings"] if each["kind"] == "rank_failed"]
    assert "among the dropped events may explain" in failed["summary"]


@pytest.mark.parametrize("gate", [["--fail-on", "oom"], ["--max-peak", "500M"]])
def test_a_gate_does_not_pass_on_chosen_steps_that_were_dropped(steps, tmp_path, gate):
    run(RECORD, *SMALL, steps, 200, 100, 1, 900, cwd=tmp_path)
    done = run(ANALYZE, "--steps", "0:", *gate, "run.db", cwd=tmp_path, status=2)
    assert "cannot be decided" in done.stderr
    assert analyze("--steps", "195:", *gate, tmp_path / "run.db")["complete"]


@pytest.mark.parametrize("blocks", [1500, 9000])
def test_too_few_kept_steps_say_nothing_against_a_leak(steps, tmp_path, blocks):
    run(RECORD, *SMALL, steps, 20, blocks, 10, 0, cwd=tmp_path)
    results = analyze(tmp_path / "run.db")
    assert "Too few steps were kept" in results["devices"][0]["growth_undecided"]
    assert "cannot show whether it is a leak" in findings(results)["held_from_earlier"]["summary"]


@pytest.mark.parametrize("mishap", ["rm run.db", "mv run.db moved.db", "rm run.db; : >run.db"])
def test_no_report_is_offered_on_a_name_that_was_lost(steps, tmp_path, mishap):
    said = run(RECORD, "sh", "-c", f"{mishap}; {steps} 5 5 0 0", cwd=tmp_path).stderr
    assert "moved or deleted" in said and "peak on gpu:0" in said
    assert "for the report" not in said


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_the_file_is_made_leaves_one_that_opens(tmp_path, number):
    for trial in range(10):
        path = tmp_path / f"{trial}.db"
        with subprocess.Popen([RECORD, "-o", path, "sleep", "60"]) as recorder:
            while not path.exists() and recorder.poll() is None:
                time.sleep(0)
            recorder.send_signal(number)
        assert recorder.returncode == -number
        assert analyze(path)["devices"] == []


@pytest.mark.parametrize("marked", [False, True])
def test_a_file_without_its_first_commit_is_not_called_foreign_or_damaged(tmp_path, marked):
    path = tmp_path / "run.db"
    query(path, "PRAGMA auto_vacuum = INCREMENTAL")
    if marked:  # As the header is seen before a rollback.
        run(RECORD, "-o", tmp_path / "model.db", "true")
        ((mark,),) = query(tmp_path / "model.db", "PRAGMA application_id")
        query(path, f"PRAGMA application_id = {mark}")
    assert "cut short" in run(ANALYZE, path, cwd=tmp_path, status=2).stderr
