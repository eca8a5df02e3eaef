"""Real Paddle on the CPU, recorded by gpumem.start(), with its own counters as the oracle."""

import pytest
from support import analyze

KIB, STEPS = 1 << 10, 12
STACKS = """SELECT DISTINCT e.stage, f.line FROM events e JOIN stack_frames f USING (stack_id)
            WHERE e.kind = 'alloc' AND f.function = ? AND e.stage IS NOT NULL"""


def test_the_totals_are_paddles_own(jobs):
    job = jobs("counted")
    assert job.device["peak"]["allocated_bytes"] == job.result["peak"]
    assert job.device["peak"]["requested_bytes"] == job.result["peak"]
    assert job.device["end"]["allocated_bytes"] == job.result["end"]
    assert job.rows("SELECT reported_peak_allocated, largest_mismatch FROM devices") == [
        (job.result["peak"], 0)
    ]


def test_a_late_start_finds_what_is_there(jobs):
    job = jobs("late_start")
    assert job.rows("SELECT sum(size) FROM events WHERE kind = 'initial_block'") == [
        (job.result["at_start"],)
    ]
    assert job.rows("SELECT largest_mismatch FROM devices") == [(0,)]


def test_each_stage_has_its_line(jobs, line_of):
    assert set(jobs("counted").rows(STACKS, "train")) == {
        ("forward", line_of("<forward>")),
        ("forward", line_of("<forward>") + 1),
        ("backward", line_of("<backward>")),
        ("optimizer", line_of("<step>")),
    }


def test_a_backward_node_leads_to_its_forward_line(jobs, line_of):
    assert jobs("counted").rows(
        """SELECT DISTINCT made.line FROM stack_frames node
           JOIN stack_frames made ON made.stack_id = node.forward_stack_id
           WHERE node.function = 'TanhGradNode' AND made.function = 'train'"""
    ) == [(line_of("<forward>"),)]


def test_python_code_in_backward_has_its_frames(jobs, line_of):
    assert ("backward", line_of("<own_backward>")) in jobs("pylayer").rows(STACKS, "backward")


def test_the_peak_is_split_into_categories(jobs):
    parameters = 2 * (256 * KIB + KIB)
    categories = jobs("counted").device["peak"]["categories"]
    assert categories["parameters"] == parameters
    # Two moments for each, two powers for each of the four tensors, and the learning rate.
    assert categories["optimizer_state"] == 2 * parameters + (4 * 2 + 1) * 4
    assert categories["gradients"] >= parameters
    assert categories["activations"] > 0


def test_named_ranges(jobs):
    assert jobs("ranges").rows(
        "SELECT size / 4, phase FROM events WHERE kind = 'alloc' AND size > 4000"
    ) == [(1001, "outer > inner"), (1002, "by hand"), (1003, "decorated"), (1004, None)]


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        *((name, STEPS) for name in ("counted", "late_start", "own_optimizer", "two_optimizers")),
        *((name, STEPS) for name in ("amp", "static", "executor", "penalty", "pylayer", "threads")),
        ("model_fit", 2 * STEPS),
        ("workers", 2 * STEPS),
        ("filling_loader", 2 * STEPS),
        ("still_filling_loader", 7),
    ],
)
def test_a_healthy_job_has_its_steps_and_no_finding(jobs, name, steps):
    job = jobs(name)
    assert job.findings == []
    assert job.device["steps"] == steps


def test_an_optimizer_that_is_made_anew_in_each_step(jobs):
    assert jobs("new_optimizers").device["steps"] == STEPS


def test_batches_that_the_job_keeps_are_not_the_loaders_queue(jobs):
    assert [leak["holder"] for leak in jobs("kept_batches").device["growth"]] == [
        "kept_batches.kept"
    ]


def test_a_bounded_queue_is_no_leak(jobs):
    assert jobs("bounded_queue").kinds == ["stopped_growth"]


@pytest.mark.parametrize(
    ("name", "cause", "holder", "mark", "rate"),
    [
        ("kept_outputs", "container", "kept_outputs.history['outputs']", "<forward>", 256 * KIB),
        ("static_leak", "container", "static_leak.outputs", "<forward>", 256 * KIB),
        ("model_fit_leak", "container", "model_fit_leak.Keeper.seen", "<metric>", None),
        ("kept_graph", "graph", "kept_graph.scores", "<probe>", 5 * 256 * KIB + 4),
        ("carried_state", "graph", "carried_state.state", "<cell>", None),
        ("growing_tensor", "growing_tensor", "growing_tensor.everything", "<concat>", 256 * KIB),
    ],
)
def test_a_leak_is_traced_to_its_holder(jobs, line_of, name, cause, holder, mark, rate):
    job = jobs(name)
    (growth,) = job.device["growth"]
    assert (growth["cause"], growth["holder"]) == (cause, holder)
    assert job.finding("growth")["line"] == line_of(mark)
    assert rate in (None, growth["bytes_per_step"])
    assert "torch" not in job.advice.lower()


@pytest.mark.parametrize(
    ("name", "kind", "spelling"),
    [
        ("kept_graph", "growth", "paddle.no_grad()"),
        ("evaluation", "autograd_in_evaluation", "with paddle.no_grad() block"),
        ("saved_output", "growth", "a PyLayer saves its own output"),
        ("unfrozen", "unoptimized_parameters", "stop_gradient = True"),
    ],
)
def test_a_fix_is_in_paddles_spelling(jobs, name, kind, spelling):
    job = jobs(name)
    assert job.kinds == [kind]
    assert spelling in job.finding(kind)["fix"]


def test_a_failed_request_has_its_size_and_line(jobs, line_of):
    job = jobs("huge_request")
    (oom,) = job.device["ooms"]
    assert f"of {oom['requested_bytes']} size" in job.result["message"]
    assert oom["cause"] == "single_request"
    assert job.finding("oom")["line"] == line_of("<huge>")


def test_what_if_says_that_it_does_not_apply(jobs):
    report = analyze(jobs("counted").path, "--what-if", "expandable_segments:True")
    (finding,) = report["findings"]
    assert "does not apply to Paddle" in finding["summary"]
    assert report["devices"][0]["what_if"] == []


def test_each_name_in_the_advice_is_paddles(jobs):
    names = jobs("advised_names").result
    assert names["count"] > 5
    assert names["unknown"] == []
