"""Trains a small network whose two blocks are sharded across the ranks."""
# mypy: disable-error-code="import"

import torch
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

from rank import BATCH, DEVICE, RANKS, WIDTH, Rank, block

rank = Rank()
mesh = init_device_mesh(DEVICE.type, (RANKS,))
model = nn.Sequential(block(), block())
for part in (*model, model):
    fully_shard(part, mesh=mesh)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
inputs = torch.randn(BATCH, WIDTH, device=DEVICE)


def step() -> float:
    loss = model(inputs).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return float(loss.item())


rank.train(step)
