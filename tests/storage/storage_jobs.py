"""Records each job that is named twice: whole, and in a file that is far too small."""

import contextlib
import sys

import gpumem
import torch
from forking import run_each

MIB = 1 << 20
STEPS = 300
WAYS = {"whole": {"compact": True}, "trimmed": {"max_size": "256KiB"}}


def block(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def train(steps, after_step):
    model = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(6))).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(steps):
        model(torch.empty(64, 512, device="cuda")).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        after_step(step)


def leak():
    kept = []

    def keep(_):
        kept.append(block(3 * MIB))

    train(10000, keep)


def leak_that_ends_in_a_function():
    """By the last scan the list is gone, so only a scan among the dropped events names it."""
    kept = []
    train(STEPS, lambda _: kept.append(block(64 << 10)))


def graph_without_steps():
    model = torch.nn.Linear(512, 512).cuda()
    total = 0
    for _ in range(10000):
        batch = torch.empty(384, 512, device="cuda")
        total = total + sum([model(batch)] * 24).relu().sum()


def rare_leak():
    kept = []
    train(10000, lambda step: step % 75 == 0 and kept.append(block(200 * MIB)))


def large_batch():
    def grow(step):
        if step == STEPS:
            both = block(400 * MIB), block(700 * MIB)
            del both

    train(10000, grow)


def early_trouble():
    def misbehave(step):
        if step == 7:
            block(500 * MIB)
            with contextlib.suppress(torch.cuda.OutOfMemoryError):
                block(4000 * MIB)

    train(STEPS, misbehave)


def expandable():
    """Leaves holes in a mapped range, and a delayed free, before the cut."""
    torch.cuda.memory._set_allocator_settings("expandable_segments:True")
    torch.cuda.set_per_process_memory_fraction(0.9)
    blocks = [block(60 * MIB) for _ in range(9)]
    del blocks[1::2]
    torch.cuda.empty_cache()
    train(STEPS, lambda _: block(MIB).record_stream(torch.cuda.Stream()))
    block(500 * MIB)


def record(name):
    job, way = name.split("-")
    failure = contextlib.suppress(torch.cuda.OutOfMemoryError)
    with gpumem.record(f"{name}.db", **WAYS[way]), failure:
        globals()[job]()


run_each([f"{job}-{way}" for job in sys.argv[1:] for way in WAYS], record)
