"""Options and fixtures that all end-to-end tests share."""

import os
from pathlib import Path

import pytest
from support import BIN, ROOT, missing

# The job scripts, too, import from this folder.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(ROOT / "tests"), os.getenv("PYTHONPATH")])
)
# As for a user, so that the recorder's last line names gpumem-analyze without its folder.
os.environ["PATH"] += f"{os.pathsep}{BIN}"


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="use a real GPU instead of the stand-in")


@pytest.fixture(scope="session")
def public_data():
    """The folder with snapshots/ and oom-messages.jsonl, which are not ours to ship."""
    folder = os.environ.get("GPUMEM_TEST_DATA")
    if not folder or not Path(folder, "snapshots").is_dir():
        missing("GPUMEM_TEST_DATA does not name the folder of public test data")
    return Path(folder)
