#!/usr/bin/env python3
"""PyTorch training that uploads the next batch in a side stream while it works on this one.

The broken form never makes the main stream wait for the upload.
"""
# mypy: disable-error-code="import"

import argparse
import math
import sys

import torch
from torch import nn

STEPS, BATCH, SIDE, CLASSES = 6, 32, 32, 10


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.AdaptiveAvgPool2d(1),
        nn.Flatten(), nn.Linear(32, CLASSES)).cuda()


def upload(batch: torch.Tensor, stream: torch.cuda.Stream) -> torch.Tensor:
    with torch.cuda.stream(stream):
        return batch.to("cuda", non_blocking=True)  # other: the upload


def augment(images: torch.Tensor) -> torch.Tensor:
    """Works on views that are not contiguous."""
    left, right = images[..., :SIDE // 2], images[..., SIDE // 2:]
    return torch.cat([right.flip(3), left + 0.1], 3).transpose(2, 3).contiguous()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=["broken", "fixed"])
    fixed = parser.parse_args().form == "fixed"

    torch.manual_seed(0)
    model = make_model()
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
    batches = [torch.randn(BATCH, 3, SIDE, SIDE).pin_memory() for _ in range(STEPS + 1)]
    # On the device from the start, since a label that had not arrived could fail an assertion.
    labels = torch.randint(CLASSES, (BATCH,)).cuda()
    main_stream, side_stream = torch.cuda.current_stream(), torch.cuda.Stream()

    ahead = upload(batches[0], side_stream)
    for following in batches[1:]:
        if fixed:
            main_stream.wait_stream(side_stream)
        batch = ahead
        batch.record_stream(main_stream)
        ahead = upload(following, side_stream)
        images = batch * 0.5  # cause: unordered-access
        loss = nn.functional.cross_entropy(model(augment(images)), labels)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
    torch.cuda.synchronize()
    print(f"loss: {loss.item():.3f}")
    return fixed and not math.isfinite(loss.item())


if __name__ == "__main__":
    sys.exit(main())
