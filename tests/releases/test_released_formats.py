"""A file of each released format opens whole, and what programs read of it is still there."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from releases.contents import digest, keys_of
from support import RECORD, analyze, run

HERE = Path(__file__).parent
FIXTURES = sorted(HERE.glob("format-*/*.json"))


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_released_file_opens_whole(fixture, tmp_path):
    promised = json.loads(fixture.read_text())
    file, saved = tmp_path / "run.db", tmp_path / "saved.db"
    file.write_bytes(gzip.decompress(fixture.with_suffix(".db.gz").read_bytes()))
    results = analyze("--save-db", saved, file)
    for view, (columns, rows) in promised["views"].items():
        assert digest(saved, view, columns.split()) == rows, view
    assert set(promised["keys"].split()) <= keys_of(results)

    gpu = results["devices"][0]
    peaks = [gpu["peak"]["allocated_bytes"], gpu["peak"]["reserved_bytes"]]
    assert (results["complete"], peaks) == (True, promised["pytorch_peaks"])
    assert (gpu["ooms"][0]["cause"], gpu["growth"][0]["holder"]) == ("growth", "main.outputs")


def test_the_format_that_is_written_has_a_fixture_with_the_same_tables(tmp_path):
    def layout(file):
        with closing(sqlite3.connect(file)) as database:
            query = "SELECT sql FROM sqlite_master WHERE type = 'table' ORDER BY name"
            tables = [" ".join(sql.split()) for (sql,) in database.execute(query)]
            return database.execute("PRAGMA user_version").fetchone()[0], tables

    run(RECORD, "true", cwd=tmp_path)
    version, tables = layout(tmp_path / "run.db")
    fixture = gzip.decompress((HERE / f"format-{version}" / "plain.db.gz").read_bytes())
    (tmp_path / "fixture.db").write_bytes(fixture)
    assert layout(tmp_path / "fixture.db") == (version, tables)
