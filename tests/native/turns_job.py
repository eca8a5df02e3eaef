"""Makes events below Python and C calls that take turns, and prints the stacks to expect."""

import ctypes
import functools
import json
import sys
import threading

import gpumem
from gpumem import _probe

call = ctypes.CDLL("./libturns.so").call
expected = []


def stack():
    names, frame = [], sys._getframe(1)
    while frame:
        names += ["call"] * (frame.f_code.co_name == "through_c") + [frame.f_code.co_name]
        frame = frame.f_back
    return names


def mark():
    expected.append(stack())
    _probe.loaded.settings(b"")


def through_c(function):
    call(ctypes.CFUNCTYPE(None)(function))


def plain(depth, function):
    return plain(depth - 1, function) if depth else function()


def generator():
    yield through_c(mark)


class Operand:
    def __init__(self):
        through_c(mark)

    def __matmul__(self, other):
        through_c(lambda: plain(2, mark))


def nested(depth):
    return (
        through_c(functools.partial(plain, depth % 3, lambda: nested(depth - 1)))
        if depth
        else mark()
    )


with gpumem.record("run.db", native=True):
    mark()
    plain(5, lambda: through_c(mark))
    through_c(lambda: list(generator()))
    for _ in range(50):
        through_c(lambda: Operand() @ None)
    nested(20)
    thread = threading.Thread(target=nested, args=(2,))
    thread.start()
    thread.join()
print(json.dumps(expected))
