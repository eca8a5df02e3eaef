"""Trains a Paddle model and a PyTorch one in turn, and leaks from each. Usage: TORCH_FOLDER"""

import sys

sys.path.append(sys.argv[1])

# PyTorch crashes if it is imported after Paddle 2.6, recorded or not.
import torch  # isort: skip
import paddle

first, second = paddle.nn.Linear(8, 512), torch.nn.Linear(8, 256)
optimizers = [
    paddle.optimizer.SGD(parameters=first.parameters()),
    torch.optim.SGD(second.parameters()),
]
paddle_outputs, torch_outputs = [], []
for _ in range(10):
    paddle_outputs.append(first(paddle.ones([512, 8])))
    paddle_outputs[-1].mean().backward()
    torch_outputs.append(second(torch.ones(256, 8)))
    torch_outputs[-1].mean().backward()
    for optimizer in optimizers:
        optimizer.step()
