"""Sends the allocator's own state: its segments and blocks."""

from __future__ import annotations

import array
import contextlib
import enum
import gc
import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from . import _probe

CPU = -1
FREE, LIVE, PENDING = range(3)

# The fields of a gm_wire_block_fields, but for the last.
Block = tuple[int, int, int, int, int, int, int, int, int, int, int]


class Purpose(enum.IntEnum):
    AT_START = 0
    AT_OOM = 1
    FOR_POOLS = 2


def send(purpose: Purpose, blocks: Iterable[Block]) -> None:
    fields, count = array.array("q"), 0
    for block in blocks:
        fields.extend((*block, False))
        count += 1
    _probe.load().state(purpose, fields.buffer_info()[0], count)


def _segments(torch: Any) -> Any:
    snapshot = torch.cuda.memory_snapshot
    if "include_traces" in inspect.signature(snapshot).parameters:
        return snapshot(include_traces=False)
    return snapshot()


def gpu_blocks(torch: Any) -> Iterator[Block]:
    for segment in _segments(torch):
        address = segment["address"]
        first, second = segment.get("segment_pool_id", (0, 0))
        where = (
            segment["device"],
            address,
            segment["total_size"],
            segment["stream"],
            first,
            second,
        )
        for block in segment["blocks"]:
            state = {"active_allocated": LIVE, "inactive": FREE}.get(block["state"], PENDING)
            requested = -1 if state == FREE else block.get("requested_size", -1)
            expandable = segment.get("is_expandable", False)
            yield (*where, expandable, address, block["size"], requested, state)
            address += block["size"]


def with_subclasses(kind: type) -> Iterator[type]:
    yield kind
    subclasses: list[type] = type.__subclasses__(kind)
    for subclass in subclasses:
        yield from with_subclasses(subclass)


def _tensors(torch: Any) -> Iterator[Any]:
    # Not gc.get_objects(): holding a tuple that another thread is still building crashes that one.
    for referrer in gc.get_referrers(*with_subclasses(torch.Tensor)):
        if issubclass(type(referrer), torch.Tensor):
            yield referrer
            if referrer.is_leaf and referrer.grad is not None:
                yield referrer.grad


def _is_from_cpu_allocator(torch: Any, storage: Any) -> bool:
    """Only then will its free be seen."""
    return bool(
        storage.device.type == "cpu"
        and storage.resizable()
        and not storage.is_shared()
        and not (torch.cuda.is_initialized() and storage.is_pinned())
    )


def cpu_blocks(torch: Any) -> Iterator[Block]:
    """The CPU allocator keeps no list, so these are the tensors that Python can reach."""
    sizes: dict[int, int] = {}
    with torch._C.DisableTorchFunction():
        for tensor in _tensors(torch):
            # Sparse, fake and wrapped tensors have no storage.
            with contextlib.suppress(RuntimeError):
                storage = tensor.untyped_storage()
                if _is_from_cpu_allocator(torch, storage) and storage.data_ptr():
                    sizes[storage.data_ptr()] = storage.nbytes()
    for address, size in sizes.items():
        yield (CPU, 0, 0, -1, 0, 0, False, address, size, size, LIVE)
