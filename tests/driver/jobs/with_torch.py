"""PyTorch jobs beside other libraries, each in a child. Prints PyTorch's own figures as JSON."""

import contextlib
import json
import os

import torch
from forking import run_each
from libraries import load

MIB = 1 << 20


def block(mib):
    return torch.empty(mib * MIB, dtype=torch.uint8, device="cuda")


def train(steps, each_step=lambda: None):
    model = torch.nn.Linear(256, 256).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(steps):
        each_step()
        scratch = block(100)  # scratch
        model(torch.empty(8, 256, device="cuda")).sum().backward()
        optimizer.step()
        del scratch
        torch.cuda.empty_cache()


def alone():
    train(3)


def beside():
    load("nccl").take(4, 20)  # communicator
    cufft = load("cufft")
    train(12, lambda: cufft.give_back(cufft.take(6, 1)))


def expandable():
    torch.cuda.memory._set_allocator_settings("expandable_segments:True")
    beside()


def retried():
    block(600)
    block(700)


def crowded():
    load("nccl").take(100, 4)
    load("cufft").take(50, 1)
    kept = block(400)
    block(300)
    return kept


def leak():
    cufft = load("cufft")
    train(30, lambda: cufft.take(4, 1))  # plan


def fatal_leak():
    cufft = load("cufft")
    train(100, lambda: cufft.take(40, 1))  # large plan


def leak_without_steps():
    cufft = load("cufft")
    load("nccl").take(2, 30)
    for _ in range(30):
        block(10)
        cufft.take(4, 1)  # in a bare loop


def refused():
    block(900)
    assert not load("nccl").take(200, 1)  # refused


def pool():
    load("jax").take_pool(768)
    block(300)


def run_job(name):
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        globals()[name]()
    peaks = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
    print(json.dumps([name, os.getpid(), *peaks]))


JOBS = "alone beside expandable retried crowded leak fatal_leak leak_without_steps refused pool"
run_each(JOBS.split(), run_job)
