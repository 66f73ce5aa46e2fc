"""Trains a small CNN on synthetic images. Each option is one of the usual fixes."""
# mypy: disable-error-code="import"

import argparse
import time
from typing import Any, Iterator, Tuple

import numpy as np
import torch
from torch import nn
from torch.cuda import nvtx

BATCH, STORED_SIZE, CROP_SIZE, CLASSES, WARM_UP_STEPS = 128, 128, 96, 10, 5


class AugmentedImages:
    def __init__(self, length: int) -> None:
        self.length = length
        self.images = np.random.default_rng(0).integers(
            0, 256, (50 * CLASSES, 3, STORED_SIZE, STORED_SIZE), dtype=np.uint8)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Tuple[torch.Tensor, int]:
        random = np.random.default_rng(index)
        top, left = random.integers(0, STORED_SIZE - CROP_SIZE, 2)
        image = self.images[index % len(self.images), :, top:top + CROP_SIZE, left:left + CROP_SIZE]
        if random.random() < 0.5:
            image = image[:, :, ::-1]
        image = (image.astype(np.float32) / 255) ** float(random.uniform(0.8, 1.25))
        return torch.from_numpy((image - image.mean()) / image.std()), index % CLASSES


def make_model() -> nn.Module:
    layers, channels = [], 3
    for width in (64, 128, 256):
        for _ in range(2):
            layers += [nn.Conv2d(channels, width, 3, padding=1, bias=False),
                       nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            channels = width
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(),
                         nn.Linear(channels, CLASSES))


def train(model: nn.Module, optimizer: torch.optim.Optimizer, batches: Iterator[Any], steps: int,
          options: argparse.Namespace) -> float:
    total_loss = 0.0
    for _ in range(steps):
        with nvtx.range("step"):
            with nvtx.range("load"):
                images, labels = next(batches)  # cause: host-bound
            with nvtx.range("upload"):
                images = images.to("cuda", non_blocking=options.pin)  # cause: pageable-copy
                labels = labels.to("cuda", non_blocking=options.pin)
            with nvtx.range("forward"):
                loss = nn.functional.cross_entropy(model(images), labels)
            with nvtx.range("backward"):
                optimizer.zero_grad()
                loss.backward()
            with nvtx.range("update"):
                optimizer.step()
            if options.defer_item:
                total_loss += loss.detach()
            else:
                total_loss += loss.item()  # cause: host-wait
    return float(total_loss) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=8, help="0 loads in the training thread")
    parser.add_argument("--pin", action="store_true", help="pin_memory and non_blocking")
    parser.add_argument("--defer-item", action="store_true", help="read the loss once, at the end")
    parser.add_argument("--steps", type=int, default=60)
    options = parser.parse_args()

    torch.manual_seed(0)
    # Spare batches keep the workers busy until the end, as in the middle of an epoch.
    images = AugmentedImages(BATCH * (WARM_UP_STEPS + options.steps + 2 * options.workers))
    batches = iter(torch.utils.data.DataLoader(images, batch_size=BATCH, pin_memory=options.pin,
                                               num_workers=options.workers))
    model = make_model().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    with nvtx.range("warm-up"):
        train(model, optimizer, batches, WARM_UP_STEPS, options)

    started = time.perf_counter()
    with nvtx.range("steady"):
        loss = train(model, optimizer, batches, options.steps, options)
    print(f"loss: {loss:.3f}\ntime_ms: {(time.perf_counter() - started) * 1e3:.3f}")


if __name__ == "__main__":
    main()
