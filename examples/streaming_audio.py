"""A streaming audio model with `state`, from training to checked Verilog: it tells when a faint tone sounds in noise.

A frame is 32 samples. A filter bank keeps the end of the last frame, and a GRU cell remembers what it has heard.
It needs the extras `torch` and `rtl`.
"""

import numpy as np
import torch
from torch import nn

import hlsgen

FRAME, TAPS, HOP, BANDS, UNITS = 32, 16, 8, 2, 2
torch.manual_seed(0)


def recordings(count, frames):
    """By frame, recording and sample, and for each frame whether the tone is on."""
    is_on = (torch.rand(frames, count) < 0.05).cumsum(0) % 2
    phases = 0.8 * torch.arange(frames * FRAME).reshape(frames, 1, FRAME) + 6.3 * torch.rand(count, 1)
    return 0.15 * is_on[..., None] * phases.sin() + 0.2 * torch.randn(frames, count, FRAME), is_on.float()


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.bank = nn.Conv1d(1, BANDS, TAPS, HOP, bias=False)
        self.cell, self.decide = nn.GRUCell(BANDS, UNITS), nn.Linear(UNITS, 1)

    def forward(self, audio, tail, memory):
        levels = self.bank(torch.cat([tail, audio], 1)[:, None]).abs().mean(2)
        memory = self.cell(levels, memory)
        return {"score": self.decide(memory), "next_tail": audio[:, HOP - TAPS :], "next_memory": memory}


def silence(count):
    return torch.zeros(count, TAPS - HOP), torch.zeros(count, UNITS)


detector = Detector()
optimizer = torch.optim.Adam(detector.parameters(), 0.05)
for _ in range(150):
    (audio, is_on), state, scores = recordings(32, 24), silence(32), []
    for frame in audio:
        score, *state = detector(frame, *state).values()
        scores.append(score[:, 0])
    optimizer.zero_grad()
    nn.functional.binary_cross_entropy_with_logits(torch.stack(scores), is_on).backward()
    optimizer.step()

audio, is_on = (each.numpy() for each in recordings(1, 1000))
project = hlsgen.convert(
    detector,
    "streaming_audio_prj",
    example=(audio[0], *silence(1)),
    state={"next_tail": "tail", "next_memory": "memory"},
    calibration={"audio": audio[500:]},
    free_running=True,
    lanes=1,
    target_cycles=4 * FRAME,
)
right = np.mean((project.predict(audio[:500]).ravel() > 0) == is_on[:500].ravel())
print(f"{right:.0%} of the frames are right")
result = project.verify(audio[:40], simulator="rtl")
print(result)
