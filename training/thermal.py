"""Trains the thermal detector on one processor core, and exports it: python -m training.thermal --help"""

import argparse
import math
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from training.crops import Crop, Crops
from training.foliage import foliage_frames
from training.hit_uav import HELD_OUT_DAYS, VALIDATION_DAYS, read_frames
from training.network import STRIDE_PX, CentreNet, loss

LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.04
CHECKPOINTS = 10


class Muon(torch.optim.Optimizer):
    """Momentum, made orthogonal by Newton-Schulz steps (Jordan et al., 2024), at AdamW's scale (Liu et al., 2025).

    PyTorch's own takes no convolutions, and works in bfloat16, which most processors lack.
    """

    def __init__(self, weights: list[Tensor]) -> None:
        super().__init__(weights, {"lr": LEARNING_RATE})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.07), 0.93).reshape(len(weight), -1)
                update = update / (update.norm() + 1e-7)
                for _ in range(5):
                    gram = update @ update.T
                    update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
                weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
                weight.sub_(update.view(weight.shape), alpha=group["lr"] * 0.2 * math.sqrt(update.shape[1]))


def train(crops: Crops, folder: Path, processor_s: float, clock_s: float) -> CentreNet:
    """Carries on from the folder's last checkpoint, if it has one. The times are for what is left."""
    network = CentreNet().to(memory_format=torch.channels_last)
    saved = max((int(path.stem.partition("-")[2]) for path in folder.glob("checkpoint-*.pt")), default=0)
    if saved:
        network.load_state_dict(torch.load(folder / f"checkpoint-{saved}.pt"))
    hidden = [weight for weight in network.parameters() if weight.ndim == 4][1:-1]
    others = [weight for weight in network.parameters() if all(weight is not other for other in hidden)]
    optimisers = Muon(hidden), torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0)
    started_s, started_clock_s = time.process_time(), time.monotonic()
    steps, losses = 0, []
    progress = begun = saved / CHECKPOINTS
    while progress < 1:
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((steps + 1) / 100, 1, (1 - progress) / 0.75)
        # Small crops are cheap. Large ones at the end accustom the network to whole frames, which have few edges.
        side_px, count = (128, 16) if progress < 0.8 else (192, 10)
        batch = [crops.draw(side_px) for _ in range(count)]
        targets = torch.from_numpy(np.stack([crop.targets for crop in batch]))
        pixels = torch.from_numpy(np.stack([crop.pixels for crop in batch], dtype=np.float32))
        output = network(pixels[:, None].contiguous(memory_format=torch.channels_last))
        error = loss(output, targets)
        network.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10)
        for optimiser in optimisers:
            optimiser.step()
        _note_false_alarms(crops, batch, output.detach(), targets)
        steps += 1
        losses.append(error.item())
        used_s = time.process_time() - started_s
        progress = begun + (1 - begun) * max(used_s / processor_s, (time.monotonic() - started_clock_s) / clock_s)
        if progress * CHECKPOINTS >= saved + 1:
            saved = int(progress * CHECKPOINTS)
            torch.save(network.state_dict(), folder / f"checkpoint-{saved}.pt")
            print(f"{progress:.0%}: {steps} steps, {used_s / 60:.1f} core-minutes, loss {np.mean(losses):.3f}")
            losses.clear()
    return network


def _note_false_alarms(crops: Crops, batch: list[Crop], output: Tensor, targets: Tensor) -> None:
    chances, places = (output[:, 0].sigmoid() * (targets[:, 0] < 0.02) * targets[:, 5]).flatten(1).max(1)
    for crop, chance, place in zip(batch, chances.tolist(), places.tolist(), strict=True):
        if chance > 0.27:
            row, col = divmod(place, output.shape[-1])
            crops.note_false_alarm(crop, (col + 0.5) * STRIDE_PX, (row + 0.5) * STRIDE_PX)


def export(network: CentreNet, path: Path) -> None:
    sides = {2: "height", 3: "width"}
    torch.onnx.export(
        network.eval().to(memory_format=torch.contiguous_format),
        (torch.zeros(1, 1, 512, 640),),
        path,
        input_names=["frame"],
        output_names=["centres"],
        dynamic_axes={"frame": sides, "centres": {2: "rows", 3: "columns"}},
        opset_version=13,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="HIT-UAV's normal_json folder")
    parser.add_argument("foliage", type=Path, help="the images folder of the Brighton Beach photographs")
    parser.add_argument("out", type=Path, help="a folder for checkpoints and thermal.onnx")
    parser.add_argument("--minutes", type=float, default=52, help="of processor time")
    parser.add_argument("--clock-minutes", type=float, default=math.inf, help="finish within these, on a busy machine")
    parser.add_argument("--own-split", action="store_true", help="train on the set's own split, to compare with others")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(arguments.seed)
    cv2.setNumThreads(1)
    if arguments.own_split:
        frames = read_frames(arguments.data, ("train",))
    else:
        frames = [frame for frame in read_frames(arguments.data) if frame.day not in HELD_OUT_DAYS + VALIDATION_DAYS]
    print(f"{len(frames)} frames with {sum(len(frame.people) for frame in frames)} people")
    frames += foliage_frames(arguments.foliage, arguments.seed)
    arguments.out.mkdir(parents=True, exist_ok=True)
    network = train(Crops(frames, arguments.seed), arguments.out, 60 * arguments.minutes, 60 * arguments.clock_minutes)
    export(network, arguments.out / "thermal.onnx")


if __name__ == "__main__":
    main()
