"""Records a real JAX, TensorFlow or CuPy on the stand-in, with its pool and with it opened up.

    PYTHONPATH=tests python tests/driver/trial.py jax|tensorflow|cupy

They are too large to install for the test suite. GPUMEM_TEST_PYTHON names a Python that has one.
"""

import sys
import tempfile
from pathlib import Path

from driver.harness import JOBS
from support import PYTHON, RECORD, STANDIN, analyze, run

OPENERS = {
    "jax": {"XLA_PYTHON_CLIENT_ALLOCATOR": "cuda_async", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
    "tensorflow": {"TF_GPU_ALLOCATOR": "cuda_malloc_async"},
    "cupy": {"WITHOUT_CUPY_POOL": "1"},
}
# They open these by name and look their functions up, past the stand-in's preloaded runtime.
LIBRARIES = """cudart.so.13 cudart.so.12 cublas.so.12 cublasLt.so.12 cudnn.so.8 cudnn.so.9
    cufft.so.11 curand.so.10 cusolver.so.11 cusparse.so.12 nvrtc.so.12 cupti.so.12"""


def make_aliases(folder):
    standin = Path(run(STANDIN, "printenv", "STANDIN_LEDGER").stdout.strip()).parent
    source = "int cudaRuntimeGetVersion(int *version) { *version = 13020; return 0; }"
    for name in LIBRARIES.split():
        options = f"-Wl,-soname,lib{name},--no-as-needed,--default-symver"
        inputs = "-xc", "-", "-xnone", standin / "libstandin.so"
        run("cc", "-shared", "-fPIC", options, *inputs, "-o", folder / f"lib{name}", input=source)


def try_once(name, folder, settings):
    db, alias = folder / "run.db", folder / "libcudart.so.13"
    job = "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{alias}" exec "$@"', "sh", PYTHON
    env = {"LD_LIBRARY_PATH": str(folder), "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1", **settings}
    recorder = STANDIN, "--mib", 4096, RECORD, "--driver", "-f", "-o", db
    own = run(*recorder, *job, JOBS / "real_libraries.py", name, env=env).stdout.strip()
    results = analyze(db)
    [device] = results["devices"]
    print(f"{settings or 'default'}: peak {device['peak']['allocated_bytes']}, its own {own}")
    for finding in results["findings"]:
        print(f"    {finding['summary']}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        make_aliases(Path(temporary))
        for settings in {}, OPENERS[sys.argv[1]]:
            try_once(sys.argv[1], Path(temporary), settings)
