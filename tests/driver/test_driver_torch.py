"""Libraries beside PyTorch, whose own counters are the oracle."""

import json
from types import SimpleNamespace

import pytest
from driver.harness import JOBS, line_of, query, record, report
from support import ANALYZE, MIB, PYTHON, run


@pytest.fixture(scope="module")
def recording(packages, tmp_path_factory):
    db = tmp_path_factory.mktemp("torch") / "run.db"
    env = {"PACKAGES": str(packages)}
    done = record(db, PYTHON, JOBS / "with_torch.py", env=env, card=("--context-mib", 10))
    return SimpleNamespace(db=db, lines=done.stdout.splitlines(), results=report(db))


@pytest.fixture(scope="module")
def jobs(recording):
    found = {}
    for name, pid, allocated, reserved in map(json.loads, recording.lines):
        [device] = [device for device in recording.results["devices"] if device["pid"] == pid]
        found[name] = SimpleNamespace(
            device=device,
            peaks=(allocated, reserved),
            findings=[
                finding
                for finding in recording.results["findings"]
                if f"process {pid}" in finding["summary"]
            ],
        )
    assert len(found) == 10
    return found


def libraries(job):
    listed = (job.device["driver"] or {}).get("libraries", [])
    return {library["name"]: library["peak_bytes"] // MIB for library in listed}


def test_pytorchs_figures_stay_its_own(jobs):
    for name, job in jobs.items():
        peak = job.device["peak"]
        assert (peak["allocated_bytes"], peak["reserved_bytes"]) == job.peaks, name
        assert job.device["allocator"] == "framework"
        assert not job.device["self_check"]["largest_mismatch_bytes"]


def test_segments_and_retries_are_not_the_drivers(jobs, recording):
    assert libraries(jobs["alone"]) == libraries(jobs["retried"]) == {}
    assert jobs["retried"].device["ooms"] == []
    assert libraries(jobs["beside"]) == libraries(jobs["expandable"]) == {"NCCL": 80, "cuFFT": 6}
    named = query(recording.db, "SELECT DISTINCT library FROM events WHERE allocator = 'driver'")
    assert sorted(named) == [("JAX",), ("NCCL",), ("cuFFT",)]
    assert query(recording.db, "SELECT count(*) FROM events WHERE kind = 'segment_map'") != [(0,)]
    assert query(recording.db, "SELECT count(*) FROM devices") == [(len(jobs),)]


def test_a_steady_job_has_names_and_no_leak(jobs):
    device = jobs["beside"].device
    assert device["growth"] == []
    assert device["ledger"]["library:NCCL"] == 80 * MIB
    assert device["replay"]["address_agreement"] == 1
    site = device["driver"]["libraries"][0]["largest_block"]
    assert site["line"] == line_of("with_torch.py", "communicator")


def test_libraries_are_named_in_the_ledger(jobs):
    [oom] = jobs["crowded"].device["ooms"]
    assert oom["cause"] == "outside_allocator"
    assert {name: size // MIB for name, size in oom["ledger"].items() if size} == {
        "tensors": 400,
        "library:NCCL": 400,
        "library:cuFFT": 50,
        "outside_allocator": 10,
        "free": 164,
    }
    assert "NCCL held 400 MiB" in jobs["crowded"].findings[0]["summary"]


@pytest.mark.parametrize(
    ("name", "mib", "comment"),
    [
        ("leak", 4, "plan"),
        ("fatal_leak", 40, "large plan"),
        ("leak_without_steps", 4, "in a bare loop"),
    ],
)
def test_a_leak_outside_is_found_and_named(jobs, name, mib, comment):
    [growth] = jobs[name].device["growth"]
    assert (growth["driver_library"], growth["bytes_per_step"]) == ("cuFFT", mib * MIB)
    assert jobs[name].findings[0]["line"] == line_of("with_torch.py", comment)
    assert "cuFFT" in jobs[name].findings[0]["summary"]


def test_a_leak_outside_explains_pytorchs_oom(jobs):
    [oom] = jobs["fatal_leak"].device["ooms"]
    assert oom["cause"] == "outside_allocator"
    assert [fix["kind"] for fix in oom["fixes"] if fix["first_choice"]] == ["stop_growth"]


def test_a_library_is_refused_what_pytorch_has_cached(jobs):
    [oom] = jobs["refused"].device["ooms"]
    assert (oom["driver_library"], oom["ledger"]["idle"]) == ("NCCL", 900 * MIB)
    assert oom["line"] == line_of("with_torch.py", "refused")
    assert "empty_cache" in jobs["refused"].findings[0]["fix"]


def test_a_pool_beside_pytorch(jobs):
    assert "JAX's pool held 768 MiB" in jobs["pool"].findings[0]["summary"]
    assert "XLA_PYTHON_CLIENT_PREALLOCATE=false" in jobs["pool"].findings[0]["fix"]


def test_every_output_names_them(recording, tmp_path):
    page, text = tmp_path / "run.html", tmp_path / "run.md"
    done = run(ANALYZE, "-o", page, "--markdown", text, "--redact", recording.db)
    for output in done.stdout, page.read_text(), text.read_text():
        assert "NCCL" in output
    assert "--driver is untried on real hardware" in page.read_text()


def test_a_saved_copy_and_a_window_agree(recording, jobs, tmp_path):
    run(ANALYZE, "-o", "/dev/null", "--save-db", tmp_path / "copy.db", recording.db)
    assert report(tmp_path / "copy.db")["devices"] == recording.results["devices"]
    pid = jobs["beside"].device["pid"]
    [device] = [d for d in report("--steps", "4:10", recording.db)["devices"] if d["pid"] == pid]
    assert device["driver"]["peak_bytes"] == 86 * MIB
