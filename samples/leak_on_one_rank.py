"""A leak on one rank of a DDP job: rank 1 keeps each step's output for a report.

Run it with `torchrun --nproc-per-node 2`.
"""

import argparse
import os

import torch
import torch.distributed as dist
from torch import nn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--fixed", action="store_true", help="keep only a number")
    args = parser.parse_args()

    on_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpus else "cpu")
    if on_gpus:
        torch.cuda.set_device(device)
    dist.init_process_group("gloo")
    layers = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 1024))
    model = nn.parallel.DistributedDataParallel(layers.to(device))
    optimizer = torch.optim.AdamW(model.parameters())
    seen = []

    for _ in range(args.steps):
        batch = torch.randn(256, 256, device=device)
        output = model(batch)  # The leak: rank 1 keeps this.
        output.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        if dist.get_rank() == 1:
            seen.append(output.mean().item() if args.fixed else output.detach())
    print(f"rank {dist.get_rank()} kept {len(seen)} results")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
