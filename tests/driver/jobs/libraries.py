"""The libraries that library.c stands for, and jobs that use them without any framework."""

import ctypes
import os
import sys
import time

FILES = {
    "nccl": "libnccl.so.2",
    "cufft": "libcufft.so.12",
    "jax": "jax_plugins/xla_cuda13/xla_cuda_plugin.so",
    "tensorflow": "tensorflow/libtensorflow_framework.so.2",
    "cupy": "cupy_backends/cuda/api/runtime.so",
}


def load(name):
    library = ctypes.CDLL(os.path.join(os.environ["PACKAGES"], FILES[name]))
    library.take.restype = library.take_pool.restype = ctypes.c_uint64
    library.give_back.argtypes = [ctypes.c_uint64]
    return library


def jax():
    load("jax").take_pool(768)  # preallocates


def jax_fails():
    jax()
    sys.exit(1)


def tensorflow():
    load("tensorflow").take_pool(1100)


def jax_opened():
    os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"] = "platform"
    xla = load("jax")
    for _ in range(30):
        scratch = xla.take(20, 1)
        xla.take(2, 1)  # kept buffer
        xla.give_back(scratch)


def jax_then_nccl():
    load("jax").take_pool(768)
    sys.exit(not load("nccl").take(300, 1))


def cupy_retries():
    cupy = load("cupy")
    cached = cupy.take(600, 1)
    assert not cupy.take(500, 1)
    cupy.give_back(cached)
    assert cupy.take(500, 1)


def cupy_fills():
    cupy = load("cupy")
    while cupy.take(20, 1) or cupy.take_again(20):
        pass
    sys.exit(1)


def cupy_warms_up():
    cupy = load("cupy")
    for _ in range(20):
        cupy.take(8, 1)
        cupy.take(2, 1)
    time.sleep(2.1)


def nccl_set_up():
    load("nccl").take(4, 40)


def bindings():
    from cuda.bindings import driver

    driver.cuInit(0)
    driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
    _, plain = driver.cuMemAlloc(1000)  # by bindings
    _, ordered = driver.cuMemAllocAsync(2000, 0)
    assert driver.cuMemFreeAsync(ordered, 0) == driver.cuMemFree(plain) == (0,)


def odd_driver():
    cuda, block, function = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64(), ctypes.c_void_p()
    cuda.newer_function.restype = ctypes.c_void_p
    assert cuda.cuGetProcAddress(b"cuMemAlloc", ctypes.byref(function), 14000, 0) == 0
    assert function.value == cuda.newer_function()
    assert cuda.cuGetProcAddress(b"cuMemFree", ctypes.byref(function), 12000, 0) == 500
    for size, stream in (0x2000, 7), (0x3000, 8), (0x4000, 8):
        assert cuda.cuMemAllocAsync(ctypes.byref(block), size, stream) == 0


def runtime():
    process, block = ctypes.CDLL(None), ctypes.c_void_p()
    assert process.cudaMalloc(ctypes.byref(block), 1000) == 0  # by the runtime
    assert process.cudaDeviceReset() == 0


if __name__ == "__main__":
    globals()[sys.argv[1]]()
