"""A small centre-point detector (Zhou, Wang and Kraehenbuehl, "Objects as points", 2019), and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE_PX = 4


def _convolution(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*(_convolution(channels, channels) for _ in range(depth)))
        del self.branch[-1][-1]  # the last rectifier comes after the sum

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu_(features + self.branch(features))


class CentreNet(nn.Module):
    """From a standardised frame, 1 x H x W with sides that are multiples of 16, to 5 x H/4 x W/4: the logit that a
    person's centre is in a cell, the centre's offset from the cell's middle in cells, and ln(width, height) in cells.

    Plain convolutions throughout: on a processor they do several times as much a second as depthwise ones.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_convolution(1, 16, 4, 2), _convolution(16, 32, 3, 2), _Residual(32, 1))
        self.middle = nn.Sequential(_convolution(32, 48, 3, 2), _Residual(48, 2))
        self.coarse = nn.Sequential(_convolution(48, 64, 3, 2), _Residual(64, 2), _convolution(64, 48))
        self.merge = nn.Sequential(_convolution(48, 32))
        self.head = nn.Sequential(_convolution(32, 16), nn.Conv2d(16, 5, 3, padding=1))
        with torch.no_grad():
            self.head[-1].weight.mul_(0.1)
            self.head[-1].bias.copy_(torch.tensor([-4.5, 0.0, 0.0, 1.1, 1.5]))

    def forward(self, frames: Tensor) -> Tensor:
        # In a radiometric frame a person may be tens of standard deviations above the ground.
        fine = self.fine(4 * functional.softsign(frames / 4))
        middle = self.middle(fine)
        middle = self.merge(middle + functional.interpolate(self.coarse(middle), scale_factor=2.0))
        return self.head(fine + functional.interpolate(middle, scale_factor=2.0))


def loss(output: Tensor, targets: Tensor) -> Tensor:
    """The paper's focal loss, and L1 on the boxes. The targets' planes are those of `crops.draw_targets`."""
    logits, heat, counted, box_weights = output[:, 0], targets[:, 0], targets[:, 5], targets[:, 6]
    chance, centres = logits.sigmoid(), heat == 1
    missed = -((1 - chance) ** 2) * functional.logsigmoid(logits)
    false = -((1 - heat) ** 4) * chance**2 * functional.logsigmoid(-logits) * counted
    boxes = ((output[:, 1:] - targets[:, 1:5]).abs().sum(1) * box_weights).sum()
    return (torch.where(centres, missed, false).sum() + 0.5 * boxes) / centres.sum().clamp(min=len(output))
