"""The processor time of a call of gpumem.h.

.venv/bin/python tests/bench/header_speed.py
"""

import os
import subprocess
import tempfile
from pathlib import Path

from recording_speed import RECORD

CALLER = """
#include <gpumem.h>
#include <stdio.h>
#include <time.h>
void descend(int depth) {
    if (depth) return descend(depth - 1);
    clock_t start = clock();
    for (int i = 0; i < 500000; i++) gpumem_alloc(0, &start, 8), gpumem_free(0, &start);
    printf("%.1f ns", (clock() - start) * 1e3 / CLOCKS_PER_SEC);
}
int main(void) { descend(20); }
"""


def time_calls(folder):
    flags = ["-O1", "-fno-inline", f"-I{RECORD.parent.parent}/include", "-ldl"]
    subprocess.run(["cc", "-xc", "-", *flags], input=CALLER, text=True, cwd=folder, check=True)
    # The loader stops at this file, as if libunwind were missing.
    Path(folder, "libunwind.so.8").write_text("no library")
    for mode, launcher, env in (
        ("not recorded", [], {}),
        ("recorded", [RECORD], {}),
        ("recorded without libunwind", [RECORD], {"LD_LIBRARY_PATH": folder}),
    ):
        done = subprocess.run(
            [*launcher, "./a.out"], cwd=folder, env=os.environ | env, capture_output=True, text=True
        )
        print(f"a call of gpumem.h, 20 frames deep, {mode}: {done.stdout}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_calls(scratch)
