"""Threads that train, use streams, run out of memory and name phases, all at once."""

import threading

import gpumem
import torch


def train(number):
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU()).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    side, kept = torch.cuda.Stream(), []
    for step in range(30):
        with gpumem.phase(f"thread {number}"):
            batch = torch.empty(8, 64).cuda()
            batch.record_stream(side)
            model(batch).sum().backward()
            optimizer.step()
            kept.append(torch.empty(4321, dtype=torch.uint8, device="cuda"))
        exec(compile("torch.empty(16)", f"made{step}.py", "exec"))
        if step == 10 + number:
            try:
                torch.empty(1 << 40, device="cuda")
            except torch.OutOfMemoryError:
                torch.cuda.empty_cache()
    done.wait()
    # At a thread's end, libunwind takes a lock after the sanitizer has forgotten the thread.
    threading.Event().wait()


torch.optim.Adam([torch.zeros(1, device="cuda")])
done = threading.Barrier(5)
for number in range(4):
    threading.Thread(target=train, args=(number,), daemon=True).start()
done.wait(300)
