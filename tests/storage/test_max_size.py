"""A file that drops its oldest events tells the same as a whole one, and says what it lacks."""

import json
import subprocess

import jsonschema
import pytest
from storage.storage_support import cpu_job, findings, query
from support import ANALYZE, MIB, RECORD, ROOT, analyze, run

DOUBTS = {"damaged", "dropped_events", "incomplete", "inconsistent_events", "self_check"}


def gpu_of(results):
    return next(device for device in results["devices"] if device["device"] == "gpu:0")


@pytest.fixture(scope="module")
def both(recordings):
    def results_of(job):
        whole, trimmed = (analyze(recordings / f"{job}-{way}.db") for way in ("whole", "trimmed"))
        assert (recordings / f"{job}-trimmed.db").stat().st_size <= 256 << 10
        assert trimmed["inputs"][0]["trimmed_events"] > 3 * trimmed["inputs"][0]["events"]
        assert not DOUBTS & set(findings(trimmed))
        return gpu_of(whole), gpu_of(trimmed), findings(trimmed)

    return results_of


@pytest.mark.parametrize(("job", "cause"), [("leak", "growth"), ("large_batch", "working_set")])
def test_the_oom_and_its_blame_stay_right(both, job, cause):
    whole, trimmed, _ = both(job)
    (oom,), (expected,) = trimmed["ooms"], whole["ooms"]
    assert oom["cause"] == cause
    for key in ("cause", "step", "requested_bytes", "ledger", "sites"):
        assert oom[key] == expected[key], key
    for key in ("allocated_bytes", "reserved_bytes", "step", "sites", "categories"):
        assert trimmed["peak"][key] == whole["peak"][key], key


@pytest.mark.parametrize("job", ["leak", "leak_that_ends_in_a_function"])
def test_a_leak_keeps_its_holder_and_all_that_it_gathered(both, job):
    whole, trimmed, _ = both(job)
    (growth,), (expected,) = trimmed["growth"], whole["growth"]
    assert growth["holder"] == expected["holder"] == f"{job}.kept"
    assert growth["bytes_per_step"] == pytest.approx(expected["bytes_per_step"], rel=0.05)
    assert growth["bytes"] == pytest.approx(expected["bytes"], rel=0.05)
    assert growth["since_step"] < 15


def test_a_kept_graph_is_found_where_steps_are_inferred(both):
    whole, trimmed, found = both("graph_without_steps")
    (growth,), (expected,) = trimmed["growth"], whole["growth"]
    assert (growth["cause"], growth["holder"]) == ("graph", "graph_without_steps.total")
    assert growth["bytes"] == pytest.approx(expected["bytes"], rel=0.05)
    assert trimmed["ooms"][0]["cause"] == "growth"
    assert "Steps count from there" in found["trimmed"]["summary"]


def test_a_leak_too_rare_to_show_is_not_taken_for_the_working_set(both):
    whole, trimmed, found = both("rare_leak")
    assert (whole["ooms"][0]["cause"], trimmed["ooms"][0]["cause"]) == ("growth", "unknown")
    assert found["held_from_earlier"]["bytes"] == 600 * MIB


def test_mapped_ranges_with_holes_are_kept(both):
    whole, trimmed, _ = both("expandable")
    assert trimmed["end"] == whole["end"]
    for key in ("stranded_bytes", "largest_free_bytes", "pinned_by"):
        assert trimmed["fragmentation"][key] == whole["fragmentation"][key], key


def test_an_earlier_peak_and_oom_are_not_lost(both, recordings):
    whole, trimmed, found = both("early_trouble")
    earlier, peak = trimmed["trimmed"], whole["peak"]
    assert earlier["peak_allocated_bytes"] == peak["allocated_bytes"] > 500 * MIB
    assert earlier["peak_reserved_bytes"] == peak["reserved_bytes"]
    assert (earlier["peak_step"], earlier["ooms"]) == (peak["step"], 1)
    assert earlier["allocations"] + trimmed["allocations"] == whole["allocations"]
    assert earlier["steps"] + trimmed["steps"] == whole["steps"]
    assert found["earlier_peak"]["bytes"] == peak["allocated_bytes"] and "earlier_oom" in found
    assert "held_from_earlier" not in found and not trimmed["growth"]
    path = recordings / "early_trouble-trimmed.db"
    analyze("--max-peak", "400MiB", path, status=1)
    analyze("--max-peak", "600MiB", "--fail-on", "growth", path)
    analyze("--fail-on", "oom", path, status=1)


def test_every_output_says_what_was_dropped(recordings, tmp_path):
    path = recordings / "leak-trimmed.db"
    ((dropped, trimmed),) = query(path, "SELECT dropped_events, trimmed_events FROM run")
    options = ["-o", "a.html", "--json", "a.json", "--markdown", "a.md", "--save-db", "a.db"]
    summary = run(ANALYZE, *options, path, cwd=tmp_path).stdout
    for text in (summary, (tmp_path / "a.html").read_text(), (tmp_path / "a.md").read_text()):
        assert f"The oldest {trimmed:,} " in text
    results = json.loads((tmp_path / "a.json").read_text())
    jsonschema.validate(results, json.loads((ROOT / "schemas" / "report.schema.json").read_text()))
    assert results["dropped_events"] == dropped == trimmed and not results["complete"]
    assert analyze(tmp_path / "a.db")["devices"] == results["devices"]


def test_steps_keep_their_numbers(recordings):
    paths = [recordings / f"leak_that_ends_in_a_function-{way}.db" for way in ("whole", "trimmed")]
    whole, trimmed = (gpu_of(analyze("--steps", "285:295", path)) for path in paths)
    assert trimmed["step_ends"] == whole["step_ends"] and whole["step_ends"][0]["step"] == 285
    assert "were dropped" in run(ANALYZE, "--steps", "0:9", paths[1], status=2).stderr


@pytest.mark.parametrize("options", [[], ["--compact"]])
def test_a_file_stays_within_its_size_and_can_be_read_meanwhile(tmp_path, options):
    job = cpu_job(
        "print(flush=True)\n"
        "while not os.path.exists('stop'): churn(5000); time.sleep(0.02)\n"
        "sys.exit(3)"
    )
    path, dropped = tmp_path / "run.db", set()
    command = [RECORD, "--max-size", "256k", *options, *job]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as recorder:
        try:
            recorder.stdout.readline()
            while len(dropped) < 5 and recorder.poll() is None:
                results = analyze(path)
                assert DOUBTS & set(findings(results)) == {"incomplete"}
                assert path.stat().st_size <= 256 << 10
                dropped.add(results["dropped_events"])
        finally:
            (tmp_path / "stop").touch()
        assert recorder.stderr.read().count("dropping the oldest events") == 1
    assert recorder.returncode == 3
    assert analyze(path)["devices"][0]["peak"]["requested_bytes"] == MIB + 64 + 1008


@pytest.mark.parametrize(("size", "message"), [("1k", "at least 256 KiB"), ("lots", "--max-size")])
def test_a_bad_size_is_refused(tmp_path, size, message):
    assert message in run(RECORD, "--max-size", size, "true", cwd=tmp_path, status=125).stderr
    assert not list(tmp_path.iterdir())
