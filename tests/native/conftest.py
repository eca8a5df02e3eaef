"""Builds small C and C++ programs against gpumem.h, and records them."""

import textwrap

import pytest
from recorder.conftest import Recording
from support import BIN, RECORD, run

PRELUDE = """\
#include <assert.h>
#include <fcntl.h>
#include <gpumem.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define AT(address) ((void *)(size_t)(address))
#define TAKE(size) gpumem_alloc(0, AT((size_t)(size) << 20), size)
#define NOINLINE __attribute__((noinline))
"""


class Workshop:
    """A folder in which to build and record."""

    def __init__(self, folder):
        self.folder = folder

    def build(self, name, source, *flags, compiler=None):
        """Makes `job` from job.c or job.cc, and `libx.so` from libx.c."""
        (self.folder / name).write_text(PRELUDE + textwrap.dedent(source))
        stem = name.rpartition(".")[0]
        shared = ["-shared", "-fPIC"] if stem.startswith("lib") else []
        output = self.folder / (stem + ".so" * bool(shared))
        compiler = compiler or ("cc" if name.endswith(".c") else "c++")
        options = ["-O2", "-g", "-pthread", "-fno-optimize-sibling-calls"]
        options += [f"-I{BIN.parent}/include", *shared, *flags, "-ldl"]
        run(compiler, name, "-o", output, *options, cwd=self.folder)
        return output

    def record(self, *command, recorder=RECORD, **options):
        done = run(recorder, "-f", *(command or ["./job"]), cwd=self.folder, **options)
        return self.open(done)

    def open(self, done=None):
        return NativeRecording(self.folder / "run.db", done)

    def run(self, name, source, *flags, **options):
        return self.record(self.build(name, source, *flags, **options))


class NativeRecording(Recording):
    def frames(self, size):
        return self.stack(self.alloc(size)["stack_id"])

    def functions(self, size):
        return [frame["function"] for frame in self.frames(size)]

    def site(self, size):
        return self.source(self.alloc(size)["stack_id"])

    def notices(self):
        return self.column("SELECT text FROM notices")


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)
