"""Fixtures that record jobs and open their files."""

import sqlite3
import textwrap

import pytest
from support import LIB, PYTHON, RECORD, STANDIN, run


class Recording:
    """A run file, read through its public views."""

    def __init__(self, path, done=None):
        self.path, self.done = path, done
        self.db = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
        self.db.row_factory = sqlite3.Row
        self._stacks = None

    def rows(self, query, *values):
        return self.db.execute(query, values).fetchall()

    def column(self, query, *values):
        return [row[0] for row in self.rows(query, *values)]

    def one(self, query, *values):
        (row,) = self.rows(query, *values)
        return row[0] if len(row) == 1 else row

    def stack(self, stack_id):
        """The frames, innermost first."""
        if self._stacks is None:
            self._stacks = {}
            for row in self.rows("SELECT * FROM stack_frames ORDER BY stack_id, depth"):
                self._stacks.setdefault(row["stack_id"], []).append(row)
        return self._stacks.get(stack_id, [])

    def alloc(self, requested_size):
        """The one allocation of that size."""
        return self.one(
            "SELECT * FROM events WHERE kind = 'alloc' AND requested_size = ?", requested_size
        )

    def source(self, stack_id):
        return self.one("SELECT source FROM sites WHERE stack_id = ?", stack_id)


@pytest.fixture(scope="session")
def open_run():
    return Recording


@pytest.fixture(scope="session")
def gpu(pytestconfig):
    """What a command starts with to have a GPU."""
    return [] if pytestconfig.getoption("--gpu") else [STANDIN, "--mib", "16384"]


@pytest.fixture(scope="session")
def record_in():
    """Records a script, given as text, in a folder."""

    def record(folder, script, *arguments, before=(), options=(), python=(PYTHON,), **more):
        (folder / "job.py").write_text(textwrap.dedent(script), encoding="utf-8")
        command = [*before, RECORD, *options, *python, "job.py", *arguments]
        done = run(*command, cwd=folder, **more)
        return Recording(folder / "run.db", done)

    return record


@pytest.fixture
def record(record_in, tmp_path):
    return lambda *arguments, **options: record_in(tmp_path, *arguments, **options)


@pytest.fixture(scope="session")
def package_path():
    """The variable with which any Python finds the gpumem package under test."""
    return {"PYTHONPATH": str(LIB / "python")}
