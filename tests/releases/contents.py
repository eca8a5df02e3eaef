"""What a release promises of a run file: its views' rows, and the keys of its results."""

import hashlib
import sqlite3
from contextlib import closing


def views_of(file):
    with closing(sqlite3.connect(file)) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall()
        return {
            name: [column[1] for column in database.execute(f"PRAGMA table_info({name})")]
            for (name,) in names
            if not name.startswith("_")
        }


def digest(file, view, columns):
    """The number of rows, and a hash of them in any order."""
    with closing(sqlite3.connect(file)) as database:
        rows = sorted(map(repr, database.execute(f"SELECT {', '.join(columns)} FROM {view}")))
    return f"{len(rows)} rows, {hashlib.sha256(''.join(rows).encode()).hexdigest()[:16]}"


def keys_of(value, path=""):
    """The path of each key in the results, such as "devices[].peak.step"."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, f"{path}[]")}
    paths = (
        {f"{path}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {}
    )
    return {key for path, item in paths.items() for key in {path} | keys_of(item, path)}
