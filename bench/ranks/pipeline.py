"""Trains a network with a block on each rank. Activations are sent on, and gradients back."""
# mypy: disable-error-code="import"

import torch
import torch.distributed as dist

from rank import BATCH, DEVICE, RANK, RANKS, WIDTH, Rank, block

rank = Rank()
stage = block()
optimizer = torch.optim.SGD(stage.parameters(), 0.01)
inputs = torch.randn(BATCH, WIDTH, device=DEVICE)
is_first, is_last = RANK == 0, RANK == RANKS - 1


def step() -> float:
    activations = inputs
    if not is_first:
        activations = torch.empty_like(inputs)
        dist.recv(activations, RANK - 1)
        activations.requires_grad_()
    outputs = stage(activations)
    optimizer.zero_grad()
    if is_last:
        outputs.square().mean().backward()
    else:
        gradient = torch.empty_like(inputs)
        dist.send(outputs.detach(), RANK + 1)
        dist.recv(gradient, RANK + 1)
        outputs.backward(gradient)
    if not is_first:
        dist.send(activations.grad, RANK - 1)
    optimizer.step()
    return float(outputs.detach().mean().item())


rank.train(step)
