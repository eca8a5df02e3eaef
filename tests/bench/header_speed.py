"""The processor time of a call of gpumem.h."""

import os
import subprocess
from pathlib import Path

from measure import RECORD, Row

CALLER = """
#include <gpumem.h>
#include <stdio.h>
#include <time.h>
void descend(int depth) {
    if (depth) return descend(depth - 1);
    clock_t start = clock();
    for (int i = 0; i < 500000; i++) gpumem_alloc(0, &start, 8), gpumem_free(0, &start);
    printf("%f", (clock() - start) * 1e3 / CLOCKS_PER_SEC);
}
int main(void) { descend(20); }
"""


def rows(folder):
    flags = ["-O1", "-fno-inline", f"-I{RECORD.parent.parent}/include", "-ldl"]
    subprocess.run(["cc", "-xc", "-", *flags], input=CALLER, text=True, cwd=folder, check=True)
    # The loader stops at this file, as if libunwind were missing.
    Path(folder, "libunwind.so.8").write_text("no library")
    idle, ours, fallback = (
        float(
            subprocess.check_output(
                command, cwd=folder, env=os.environ | env, stderr=subprocess.DEVNULL
            )
        )
        for command, env in (
            (["./a.out"], {}),
            ([RECORD, "./a.out"], {}),
            ([RECORD, "./a.out"], {"LD_LIBRARY_PATH": str(folder)}),
        )
    )
    yield Row(
        "A call of `gpumem.h`, 20 frames deep",
        f"{ours:.0f} ns; {idle:.0f} ns when not recorded",
        f"Without libunwind: {fallback:,.0f} ns",
        ours / fallback,
    )
