"""Recordings that several of these tests read."""

from pathlib import Path

import pytest
from support import LIB, PYTHON, STANDIN, run

JOBS = [
    "leak",
    "leak_that_ends_in_a_function",
    "graph_without_steps",
    "rare_leak",
    "large_batch",
    "early_trouble",
    "expandable",
]


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """The folder with JOB-whole.db, which is packed, and JOB-trimmed.db, which is plain."""
    folder = tmp_path_factory.mktemp("storage")
    here = Path(__file__).parent
    path = f"{here.parent}:{LIB / 'python'}"
    command = [STANDIN, "--mib", "1024", PYTHON, here / "storage_jobs.py", *JOBS]
    done = run(*command, cwd=folder, env={"PYTHONPATH": path})
    assert "Traceback" not in done.stderr
    return folder
