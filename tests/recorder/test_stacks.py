"""One build of the probe reads the frames of each CPython version as Python itself does."""

import json
from pathlib import Path

import pytest
from support import find_python, run

JOB = Path(__file__).parent / "jobs" / "stacks.py"


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_stacks_equal_pythons_own(version, tmp_path, open_run, package_path):
    python = find_python(version)
    expected = json.loads(run(python, JOB, cwd=tmp_path, env=package_path).stdout)
    recording = open_run(tmp_path / "run.db")
    assert recording.rows("SELECT * FROM notices WHERE text LIKE '%stacks%'") == []
    recorded = [
        [[frame["file"], frame["line"], frame["function"]] for frame in recording.stack(stack)]
        for stack in recording.column("SELECT stack_id FROM events ORDER BY id")
    ]
    assert len(expected) > 350
    assert recorded == expected
