"""Leaks 4 MiB a step in a real JAX, TensorFlow or CuPy. Prints the library's own peak."""

import os
import sys

import numpy as np

MIB = 1 << 20


def jax():
    import jax
    from jax._src import hardware_utils

    hardware_utils.has_visible_nvidia_gpu = lambda: True  # It looks in /dev.
    return (
        lambda size: jax.device_put(np.zeros(size, np.uint8)).block_until_ready(),
        lambda: jax.devices()[0].memory_stats()["peak_bytes_in_use"],
    )


def tensorflow():
    import tensorflow as tf

    def make(size):
        with tf.device("/GPU:0"):
            return tf.identity(np.zeros(size // 4, np.float32))

    return make, lambda: tf.config.experimental.get_memory_info("GPU:0")["peak"]


def cupy():
    sys.setdlopenflags(os.RTLD_LAZY)  # The stand-in lacks most of what it links to.
    import cupy

    if os.environ.get("WITHOUT_CUPY_POOL"):
        cupy.cuda.set_allocator(None)
    return lambda size: cupy.empty(size, np.uint8), cupy.get_default_memory_pool().total_bytes


make, peak = globals()[sys.argv[1]]()
kept = []
for _ in range(20):
    scratch = make(16 * MIB)
    kept.append(make(4 * MIB))
    del scratch
print(peak())
