"""A few PyTorch training steps, whose GPU work is the same in every run."""

import sys

import torch

torch.manual_seed(0)
weights = torch.ones(64, 8).cuda().requires_grad_()
side = torch.cuda.Stream()
for step in range(5):
    batch = torch.full((32, 64), float(step)).pin_memory()
    with torch.cuda.stream(side):
        inputs = batch.to("cuda", non_blocking=True)
    torch.cuda.current_stream().wait_stream(side)
    loss = (inputs @ weights).relu().mean()
    loss.backward()
    print(f"loss: {loss.item():.1f}")
sys.exit(5)
