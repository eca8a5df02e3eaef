"""Reports on processes that have no framework."""

import pytest
from driver.harness import JOBS, findings, line_of, query, record, report
from support import ANALYZE, MIB, PYTHON, run


@pytest.fixture
def db(tmp_path):
    return tmp_path / "run.db"


def of_program(db, program, job, *, status=0, card=()):
    record(db, program, job, status=status, card=card)
    results = report(db)
    [device] = results["devices"]
    assert device["allocator"] == "driver"
    assert device["replay"] is None
    assert findings(results, "driver_untried")
    advice = [finding["summary"] + str(finding["fix"]) for finding in results["findings"]]
    advice += [fix["title"] + fix["fix"] for oom in device["ooms"] for fix in oom["fixes"]]
    assert not [text for text in advice if "torch" in text.lower() or "ensors" in text]
    return results, device


def of_script(db, packages, job, status=0):
    record(db, PYTHON, JOBS / "libraries.py", job, env={"PACKAGES": str(packages)}, status=status)
    results = report(db)
    [device] = results["devices"]
    return results, device


def test_a_leak_is_found_with_its_line(db, program):
    _, device = of_program(db, program, "leak")
    line = line_of("program.c", "result")
    assert device["peak"]["allocated_bytes"] == (128 + 32 + 50 * 4) * MIB
    assert [(site["line"], site["bytes"]) for site in device["peak"]["sites"][:2]] == [
        (line, 200 * MIB),
        (line_of("program.c", "weights"), 128 * MIB),
    ]
    [growth] = device["growth"]
    assert (growth["bytes_per_step"], growth["sites"][0]["line"]) == (4 * MIB, line)
    assert growth["driver_library"] == "program"
    run(ANALYZE, "-o", "/dev/null", "--fail-on", "growth", db, status=1)
    [window] = report("--steps", "10:20", db)["devices"]
    assert window["growth"][0]["bytes_per_step"] == 4 * MIB
    assert report("--what-if", "expandable_segments:True", db)["devices"][0]["replay"] is None


@pytest.mark.parametrize("job", ["clean", "only_set_up"])
def test_no_leak_is_made_up(db, program, job):
    results, device = of_program(db, program, job)
    assert device["growth"] == device["epoch_growth"] == []
    assert [finding["kind"] for finding in results["findings"]] == ["driver_untried"]


def test_a_leak_that_ends_the_job(db, program):
    results, device = of_program(db, program, "long_leak", status=1)
    assert [oom["cause"] for oom in device["ooms"]] == ["growth"]
    assert results["findings"][0]["line"] == line_of("program.c", "result")


def test_managed_memory_is_not_taken_for_the_cards(db, program):
    _, device = of_program(db, program, "too_large", status=1, card=("--context-mib", 20))
    [oom] = device["ooms"]
    assert (oom["cause"], oom["line"]) == ("working_set", line_of("program.c", "too large"))
    assert {name: size // MIB for name, size in oom["ledger"].items() if size} == {
        "library:program": 600,
        "outside_allocator": 20,
        "free": 404,
    }


def test_another_process_is_blamed(db, program):
    _, device = of_program(db, program, "one_block", status=2, card=("--other-mib", 500))
    assert [oom["cause"] for oom in device["ooms"]] == ["other_process"]


def test_a_stream_ordered_pools_cache(db, program):
    results, device = of_program(db, program, "cached", status=1)
    [oom] = device["ooms"]
    assert (oom["cause"], oom["ledger"]["idle"]) == ("fragmentation", 590 * MIB)
    assert "cuMemPoolTrimTo" in results["findings"][0]["fix"]


def test_an_allocator_that_reports_itself_is_not_counted_twice(db, program):
    record(db, program, "own_allocator")
    [device] = report(db)["devices"]
    assert (device["peak"]["allocated_bytes"], device["driver"]["peak_bytes"]) == (
        500 * MIB,
        30 * MIB,
    )
    [oom] = device["ooms"]
    assert (oom["requested_bytes"], oom["ledger"]["library:program"]) == (500 * MIB, 30 * MIB)


def test_a_job_that_fails_beside_a_pool_is_sent_to_its_log(db, packages):
    results, _ = of_script(db, packages, "jax_fails", status=1)
    assert "within JAX's pool" in findings(results, "job_failed")[0]["fix"]


def test_one_huge_block_may_be_a_pool(db, program):
    results, _ = of_program(db, program, "one_block")
    assert [finding["kind"] for finding in results["findings"]] == [
        "library_pool",
        "driver_untried",
    ]


@pytest.mark.parametrize(
    ("job", "mib", "words", "setting"),
    [
        ("jax", 768, "preallocated pool", "XLA_PYTHON_CLIENT_ALLOCATOR=cuda_async"),
        ("tensorflow", 990, "preallocated pool", "TF_GPU_ALLOCATOR=cuda_malloc_async"),
        ("cupy_retries", 600, "memory pool", "cupy.cuda.set_allocator(None)"),
    ],
)
def test_a_pool_is_called_that_and_its_retries_are_no_oom(db, packages, job, mib, words, setting):
    results, device = of_script(db, packages, job)
    pool, _ = results["findings"]
    assert (pool["kind"], pool["bytes"]) == ("library_pool", mib * MIB)
    assert words in pool["summary"]
    assert setting in pool["summary"]
    assert device["ooms"] == []
    assert "No leak" not in results["verdict"]


def test_an_opened_pool_shows_its_leak(db, packages):
    results, device = of_script(db, packages, "jax_opened")
    assert not findings(results, "library_pool")
    [growth] = device["growth"]
    assert (growth["driver_library"], growth["bytes_per_step"]) == ("JAX", 2 * MIB)
    assert growth["sites"][0]["line"] == line_of("libraries.py", "kept buffer")
    kinds = query(
        db, "SELECT kind FROM stack_frames WHERE stack_id = (SELECT stack_id FROM events)"
    )
    assert (kinds[0], kinds[-1]) == (("native",), ("python",))


def test_a_pool_that_leaves_no_room(db, packages):
    results, device = of_script(db, packages, "jax_then_nccl", status=1)
    [oom] = device["ooms"]
    assert (oom["cause"], oom["driver_library"]) == ("outside_allocator", "NCCL")
    assert "XLA_PYTHON_CLIENT_PREALLOCATE=false" in results["findings"][0]["fix"]


def test_a_pool_that_fills_the_card(db, packages):
    results, device = of_script(db, packages, "cupy_fills", status=1)
    assert [oom["cause"] for oom in device["ooms"]] == ["growth"]
    assert "CuPy's pool" in findings(results, "growth")[0]["summary"]


def test_a_pools_warm_up_is_no_leak(db, packages):
    _, device = of_script(db, packages, "cupy_warms_up")
    assert device["growth"] == []


def test_a_leak_that_only_the_contexts_end_frees(db, program):
    _, device = of_program(db, program, "reset")
    assert [growth["bytes_per_step"] for growth in device["growth"]] == [4 * MIB]


def test_a_communicators_buffers_are_no_leak(db, packages):
    _, device = of_script(db, packages, "nccl_set_up")
    assert device["growth"] == []
    assert device["driver"]["libraries"][0]["name"] == "NCCL"
