"""Calls the stand-in's driver and NVML directly, and prints what they say as JSON."""

import json
import os
import subprocess
import sys
from ctypes import CDLL, Structure, byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from ctypes import create_string_buffer as buffer

MIB = 1 << 20
process, cuda, nvml = CDLL(None), CDLL("libcuda.so.1"), CDLL("libnvidia-ml.so.1")


class Tenant(Structure):
    _fields_ = (("pid", c_uint), ("bytes", c_uint64), ("instances", c_uint * 2))


def allocate(mib):
    return process.cudaMalloc(byref(c_void_p()), c_size_t(mib * MIB))


def card(index):
    handle, memory, count = c_void_p(), (c_uint64 * 3)(), c_uint(8)
    uuid, name, tenants = buffer(96), buffer(96), (Tenant * 8)()
    assert nvml.nvmlInit_v2() == 0
    assert nvml.nvmlDeviceGetHandleByIndex_v2(index, byref(handle)) == 0
    assert nvml.nvmlDeviceGetUUID(handle, uuid, 96) == 0
    assert nvml.nvmlDeviceGetName(handle, name, 96) == 0
    assert nvml.nvmlDeviceGetMemoryInfo(handle, memory) == 0
    assert nvml.nvmlDeviceGetComputeRunningProcesses_v3(handle, byref(count), tenants) == 0
    return {
        "uuid": uuid.value.decode(),
        "name": name.value.decode(),
        "total_free_used": [size // MIB for size in memory],
        "own": [t.bytes // MIB for t in tenants[: count.value] if t.pid == os.getpid()],
        "others": [t.bytes // MIB for t in tenants[: count.value] if t.pid != os.getpid()],
    }


def identity():
    device, total, uuid = c_int(), c_size_t(), buffer(16)
    assert allocate(10) == 0
    assert cuda.cuDeviceGet(byref(device), 0) == 0
    assert cuda.cuDeviceGetUuid(uuid, device) == 0
    assert cuda.cuDeviceTotalMem_v2(byref(total), device) == 0
    return {"uuid": uuid.raw.hex(), "mib": total.value // MIB, "cards": [card(0), card(1)]}


def hold():
    print(allocate(600), flush=True)
    return sys.stdin.read()


def share():
    command = [sys.executable, __file__, "hold"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        statuses = [int(child.stdout.readline()), allocate(600)]
        shared = card(0)
        child.kill()
    return {"statuses": [*statuses, allocate(600)], "shared": shared, "alone": card(0)}


def unimplemented():
    found = cuda.cuGetProcAddress_v2(b"cuNoSuchCall", byref(c_void_p()), 12000, c_uint64(0), None)
    return [process.cudaIpcGetMemHandle(), cuda.cuIpcGetMemHandle(), found]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
