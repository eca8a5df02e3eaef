"""The stand-in's script, driver and NVML, without PyTorch."""

import json
import sys
from pathlib import Path

import pytest
from support import STANDIN, run

JOB = Path(__file__).with_name("driver_job.py")
OUT_OF_MEMORY = 2


def job(name, *options, **settings):
    return json.loads(run(STANDIN, *options, sys.executable, JOB, name, **settings).stdout)


def test_processes_share_the_card_and_a_killed_one_gives_its_memory_back():
    result = job("share", "--mib", 1000, "--other-mib", 100, "--context-mib", 50)
    assert result["statuses"] == [0, OUT_OF_MEMORY, 0]
    assert result["shared"]["total_free_used"] == [1000, 200, 800]
    assert (result["shared"]["own"], result["shared"]["others"]) == ([50], [100, 650])
    assert (result["alone"]["own"], result["alone"]["others"]) == ([650], [100])


def test_the_driver_follows_visible_devices_and_nvml_does_not():
    result = job("identity", "--devices", 2, "--mib=512", env={"CUDA_VISIBLE_DEVICES": "1"})
    unused, used = result["cards"]
    assert result["mib"] == 512
    assert used["uuid"].replace("-", "") == "GPU" + result["uuid"]
    assert used["uuid"] != unused["uuid"]
    assert (unused["own"], used["own"]) == ([], [10])
    assert used["name"] == "Stand-in GPU"


def test_an_unimplemented_call_fails_by_name():
    done = run(STANDIN, sys.executable, JOB, "unimplemented")
    assert all(json.loads(done.stdout))
    assert done.stderr.splitlines() == [
        f"standin: {name} is not implemented"
        for name in ("cuNoSuchCall", "cudaIpcGetMemHandle", "cuIpcGetMemHandle")
    ]


def test_the_status_is_the_commands():
    assert run(STANDIN, "sh", "-c", "echo out; exit 7", status=7).stdout == "out\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no command"),
        (["--mib", "1G", "true"], "--mib needs a whole number"),
        (["--devices", "17", "true"], "from 1 to 16"),
        (["--mib", "10", "--other-mib", "11", "true"], "more than the device's"),
        (["--fast", "true"], "unknown option '--fast'"),
    ],
)
def test_bad_usage(words, message):
    assert message in run(STANDIN, *words, status=2).stderr
