"""A slow leak is still the cause of its OOM where the input shows only its last steps."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import LIB, MIB, PYTHON, ROOT, STANDIN, analyze, run

JOBS = Path(__file__).with_name("slow_leak_jobs.py")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("partial")
    env = {"PYTHONPATH": f"{ROOT / 'tests'}:{LIB / 'python'}"}
    done = run(STANDIN, "--mib", 1024, PYTHON, JOBS, cwd=path, env=env)
    assert "Traceback" not in done.stderr, done.stderr
    return path


def failure(*arguments):
    """The GPU's results, and the text of its OOM."""
    results = analyze(*arguments)
    [finding] = [each for each in results["findings"] if each["kind"] == "oom"]
    return results["devices"][0], finding["summary"]


def last_steps(folder, count):
    [oom] = failure(folder / "whole.db")[0]["ooms"]
    return "--steps", f"{oom['step'] - count}:", folder / "whole.db"


@pytest.mark.parametrize("form", ["snapshot", "late_start", "steps"])
def test_a_leak_answers_for_what_it_gathered_before(folder, form):
    arguments = {
        "snapshot": [folder / "container.pickle"],
        "late_start": [folder / "container.db"],
        "steps": last_steps(folder, 10),
    }[form]
    (device, summary), (whole, plain) = failure(*arguments), failure(folder / "whole.db")
    assert "mostly before" in summary and "mostly before" not in plain
    [growth], [truth] = device["growth"], whole["growth"]
    assert device["steps"] < whole["steps"] / 8
    assert [oom["cause"] for oom in device["ooms"]] == ["growth"]
    assert growth["bytes"] == pytest.approx(truth["bytes"], rel=0.01)
    assert growth["holder"] == (None if form == "snapshot" else "container.outputs")


@pytest.mark.parametrize("file", ["rebuilt.pickle", "rebuilt.db", "rebuilt_and_used.db"])
def test_a_rebuilt_tensor_has_grown_by_its_size(folder, file):
    device, _ = failure(folder / file)
    [growth], [oom] = device["growth"], device["ooms"]
    assert oom["cause"] == "growth"
    assert growth["bytes"] == pytest.approx(oom["requested_bytes"], abs=2 * MIB)


def test_a_leak_does_not_answer_for_other_callers_of_its_line(folder):
    device, _ = failure(folder / "too_large.pickle")
    [growth], [oom] = device["growth"], device["ooms"]
    assert growth["bytes"] == pytest.approx(4.1 * MIB, rel=0.05)
    assert oom["cause"] == "unknown"


@pytest.mark.parametrize(("form", "cause"), [("db", "working_set"), ("pickle", "unknown")])
def test_a_leak_does_not_answer_for_what_was_there_from_the_start(folder, form, cause):
    device, _ = failure(folder / f"preloaded.{form}")
    assert device["growth"] and all(growth["bytes"] < 3 * MIB for growth in device["growth"])
    assert [oom["cause"] for oom in device["ooms"]] == [cause]


def test_the_allocations_before_a_late_start_bound_what_a_holder_gained(folder):
    device, _ = failure(folder / "nested.db")
    assert [oom["cause"] for oom in device["ooms"]] == ["growth"]
    assert device["growth"][0]["bytes"] == pytest.approx((900 + device["steps"]) * MIB, rel=0.01)
    device, _ = failure(folder / "prefilled.db")
    assert [oom["cause"] for oom in device["ooms"]] == ["working_set"]
    assert device["growth"][0]["bytes"] == pytest.approx(7.5 * MIB, rel=0.05)


def test_without_that_bound_the_gain_is_given_as_a_least_figure(folder):
    step = failure(folder / "nested.db")[0]["steps"]
    device, summary = failure("--steps", f"{step - 12}:", folder / "nested.db")
    assert [oom["cause"] for oom in device["ooms"]] == ["growth"]
    assert "by at least 75.0 MiB" in summary and "at least" not in failure(folder / "nested.db")[1]


def test_a_known_holder_clears_a_small_leak(folder):
    device, summary = failure(folder / "too_large.db")
    assert [oom["cause"] for oom in device["ooms"]] == ["working_set"]
    assert "a leak" not in summary.lower()


def test_memory_without_stacks_or_holders_leaves_a_doubt(folder, tmp_path):
    copy = shutil.copy(folder / "container.db", tmp_path)
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("DELETE FROM _holdings")
    assert "may be the real cause" in failure(copy)[1]


def test_too_few_steps_leave_a_doubt(folder):
    assert "too short to rule out a leak" in failure(*last_steps(folder, 1))[1]
