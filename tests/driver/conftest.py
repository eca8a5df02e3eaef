"""Builds the programs and libraries that reach the stand-in driver."""

import shutil
from pathlib import Path

import pytest
from driver.harness import LIBRARY_FILES, compile_c
from support import STANDIN, run


@pytest.fixture(scope="session")
def standin_folder():
    return Path(run(STANDIN, "printenv", "STANDIN_LEDGER").stdout.strip()).parent


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver") / "site-packages"
    folder.mkdir()
    built = compile_c("library.c", folder / "library.so", "-shared", "-s")
    for name in LIBRARY_FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(built, folder / name)
    return folder


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return compile_c("program.c", tmp_path_factory.mktemp("driver") / "program")
