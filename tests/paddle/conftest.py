"""Fixtures that run jobs under each version of Paddle that scripts/setup installs."""

import json
import os
import re
import sqlite3
from pathlib import Path

import pytest
from support import LIB, ROOT, analyze, missing, run

JOBS = Path(__file__).with_name("paddle_jobs.py")
# Holds an environment named paddle-VERSION for each.
ENVIRONMENTS = Path(os.environ.get("GPUMEM_TEST_PADDLES", ROOT / ".venv"))


class Recorded:
    def __init__(self, path):
        self.path = path
        self.report = analyze(path)
        self.findings = self.report["findings"]
        self.kinds = [finding["kind"] for finding in self.findings]
        self.advice = " ".join(
            re.findall(r'"(?:fix|advice)": "(.*?)(?<!\\)"', json.dumps(self.report))
        )

    @property
    def device(self):
        return self.report["devices"][0]

    @property
    def result(self):
        return json.loads(self.path.with_suffix(".json").read_text())

    def finding(self, kind):
        return self.findings[self.kinds.index(kind)]

    def rows(self, query, *values):
        with sqlite3.connect(f"file:{self.path}?mode=ro", uri=True) as db:
            return db.execute(query, values).fetchall()


@pytest.fixture(scope="session")
def recorded():
    return Recorded


@pytest.fixture(scope="session", params=["2.6.2", "3.3.1"])
def paddle_python(request):
    python = ENVIRONMENTS / f"paddle-{request.param}" / "bin" / "python"
    if not python.exists():
        missing(f"{python} is not there; scripts/setup test installs it")
    return python


@pytest.fixture(scope="session")
def paddle_env():
    """Paddle's environments have no gpumem. With one thread, jobs can fork."""
    return {"PYTHONPATH": str(LIB / "python"), "OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="session")
def jobs(paddle_python, paddle_env, tmp_path_factory):
    """Gives the recording of one of paddle_jobs.py's jobs."""
    folder = tmp_path_factory.mktemp("paddle")
    done = run(paddle_python, JOBS, folder, env=paddle_env, cwd=folder)
    assert "Traceback" not in done.stderr, done.stderr[-4000:]
    return lambda name: Recorded(folder / f"{name}.db")


@pytest.fixture(scope="session")
def line_of():
    def find(mark, script=JOBS):
        lines = script.read_text().splitlines()
        (number,) = (number for number, line in enumerate(lines, 1) if mark in line)
        return number

    return find
