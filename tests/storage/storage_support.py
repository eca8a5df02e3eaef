"""Small helpers of the storage tests."""

import contextlib
import sqlite3

from support import PYTHON

PRELUDE = """
import os, sys, time, torch
def churn(count):
    for i in range(count):
        torch.empty(64 + i * i % 1009, dtype=torch.uint8)
kept = torch.empty(1 << 20, dtype=torch.uint8)
"""


def cpu_job(code):
    """A command that keeps 1 MiB, and then runs `code`, which may call churn()."""
    return [PYTHON, "-c", PRELUDE + code]


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as db, db:
        return db.execute(sql).fetchall()


def findings(results):
    return {finding["kind"]: finding for finding in results["findings"]}
