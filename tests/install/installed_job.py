"""A job that uses the gpumem package, and prints what it found as JSON.

Given a file's name, it records into that file by itself, and analyzes it.
"""

import contextlib
import ctypes
import json
import os
import sys
from pathlib import Path

import gpumem
import torch


def is_loaded(name):
    try:
        return bool(ctypes.CDLL(name, os.RTLD_NOLOAD))
    except OSError:
        return False


def allocate():
    return torch.empty(3 << 20, dtype=torch.uint8)


with gpumem.record(sys.argv[1]) if sys.argv[1:] else contextlib.nullcontext():
    kept = allocate()
    gpumem.step()
maps = (line.split(maxsplit=5) for line in Path("/proc/self/maps").read_text().splitlines())
found = {
    "package": gpumem.__file__,
    "mapped": sorted({fields[5] for fields in maps if len(fields) > 5}),
    "libunwind_is_visible": is_loaded("libunwind.so.8")
    or hasattr(ctypes.CDLL(None), "unw_backtrace"),
    "library_path": os.environ.get("LD_LIBRARY_PATH"),
    "results": gpumem.report(sys.argv[1]).data if sys.argv[1:] else None,
}
print(json.dumps(found))
