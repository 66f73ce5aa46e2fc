"""Trains a small network with DistributedDataParallel."""
# mypy: disable-error-code="import"

import torch
from torch import nn

from rank import BATCH, DEVICE, WIDTH, Rank, block

rank = Rank()
model = nn.parallel.DistributedDataParallel(nn.Sequential(block(), block()))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
inputs = torch.randn(BATCH, WIDTH, device=DEVICE)


def step() -> float:
    loss = model(inputs).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return float(loss.item())


rank.train(step)
