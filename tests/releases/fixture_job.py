"""A leak that ends in an OOM, with something for each table of a run file."""

import gpumem
import torch

model = torch.nn.Linear(1024, 1024).cuda()
optimizer = torch.optim.Adam(model.parameters())
side, outputs = torch.cuda.Stream(), []
try:
    while True:
        with gpumem.phase("train"):
            batch = torch.empty(4096, 1024).cuda()
            batch.record_stream(side)
            output = model(batch)
            output.sum().backward()
            optimizer.step()
        outputs.append(output.detach())
        torch.cuda.empty_cache()
finally:
    print(torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved())
