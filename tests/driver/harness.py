"""Records jobs with --driver on a stand-in card of 1 GiB."""

import contextlib
import json
import runpy
import sqlite3
from pathlib import Path

import jsonschema
from support import RECORD, ROOT, STANDIN, analyze, run

JOBS = Path(__file__).parent / "jobs"
LIBRARY_FILES = runpy.run_path(JOBS / "libraries.py")["FILES"].values()
SCHEMA = jsonschema.Draft202012Validator(
    json.loads((ROOT / "schemas" / "report.schema.json").read_text())
)


def compile_c(source, output, *options):
    flags = "-g", "-O1", "-fPIC", "-D_GNU_SOURCE", "-pthread"
    run("cc", *flags, JOBS / source, "-o", output, *options, "-ldl")
    return output


def record(db, *command, card=(), **options):
    recorder = RECORD, "--driver", "--gpu-only", "-f", "-o", db
    return run(STANDIN, "--mib", 1024, *card, *recorder, *command, **options)


def query(db, sql, *values):
    with contextlib.closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql, values).fetchall()


def report(*arguments):
    """The JSON results, which fit the schema and whose ledgers add up."""
    results = analyze(*arguments)
    SCHEMA.validate(results)
    for device in results["devices"]:
        for ledger in [device["ledger"], *(oom["ledger"] for oom in device["ooms"])]:
            assert sum(ledger.values()) == device["capacity_bytes"]
    return results


def line_of(source, comment):
    lines = (JOBS / source).read_text().splitlines()
    endings = f"# {comment}", f"/* {comment} */"
    [number] = [n for n, line in enumerate(lines, 1) if line.endswith(endings)]
    return number


def findings(results, kind):
    return [finding for finding in results["findings"] if finding["kind"] == kind]
