"""What else is loaded into the job, or is short around it, and the recorder leave each other be."""

import os

from support import PYTHON, RECORD, missing, need, run

JOB = """
    import torch
    kept = torch.empty(4321, dtype=torch.uint8)
"""
PRELOAD = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stddef.h>
    int aligned_calls;
    int posix_memalign(void **memory, size_t alignment, size_t size)
    {
        int (*real)(void **, size_t, size_t) = dlsym(RTLD_NEXT, "posix_memalign");
        aligned_calls += size == 4321;
        return real(memory, alignment, size);
    }
"""


def test_the_users_own_sitecustomize_and_preload_still_run(record, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customized')")
    library = tmp_path / "libmine.so"
    run(need("cc"), "-shared", "-fPIC", "-o", library, "-xc", "-", "-ldl", input=PRELOAD)
    recording = record(
        JOB
        + """
    import ctypes
    print(ctypes.c_int.in_dll(ctypes.CDLL(None), "aligned_calls").value)
    """,
        env={"PYTHONPATH": str(tmp_path), "LD_PRELOAD": str(library)},
    )
    assert recording.done.stdout == "customized\n1\n"
    assert recording.source(recording.alloc(4321)["stack_id"]).startswith("kept = ")


def test_nested_recorders_each_get_an_isolated_python(record, tmp_path, open_run):
    python = [RECORD, "--native", "-o", "inner.db", PYTHON, "-I"]
    outer = record(JOB + "\n    raise SystemExit(5)", python=python, status=5)
    for recording in outer, open_run(tmp_path / "inner.db"):
        assert recording.source(recording.alloc(4321)["stack_id"]).startswith("kept = ")
        assert recording.one("SELECT exit_status FROM run") == 5


def test_the_job_keeps_all_of_a_small_dev_shm(record, tmp_path):
    """As in a container, where a DataLoader's workers need it."""
    mount = 'mount -t tmpfs -o size=64m none /dev/shm && "$@" && ls -A /dev/shm'
    before = [need("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "-"]
    if run(*before, "true", status=None).returncode:
        missing("no mount namespace can be made here")
    recording = record(
        JOB
        + """
    for _ in range(100000):
        torch.empty(64)
    print(torch.ones(63 << 20, dtype=torch.uint8).share_memory_().sum().item() >> 20)
    """,
        before=before,
    )
    assert recording.done.stdout == "63\n"
    assert recording.one("SELECT dropped_events FROM run") == 0
    assert sorted(os.listdir(tmp_path)) == ["job.py", "run.db"]
