"""A radar's pulse integration behind a corner turn, between two channels of an AXI DMA.

A frame is one dwell: 16 pulses of 50 range bins, as I and Q. The corner turn brings the pulses of a range bin together,
and a bank of Doppler filters adds them up in phase. Their magnitudes are integrated from dwell to dwell, and compared
with a threshold that the host sets.
"""

import numpy as np

import hlsgen

PULSES, RANGES, DWELLS = 16, 50, 12

turns = np.exp(-2j * np.pi * np.outer(range(PULSES), range(PULSES)) / PULSES)
real, imaginary = np.round(64 * turns.real) / 64, np.round(64 * turns.imag) / 64
filters = np.stack([np.stack([real, imaginary], -1), np.stack([-imaginary, real], -1)], 1).reshape(2 * PULSES, -1)

echoes = hlsgen.Input("echoes", (PULSES, RANGES, 2), "int12")
before = hlsgen.Input("before", (RANGES, PULSES))
threshold = hlsgen.Parameter("threshold", 4000, "uint20")

bins = echoes.transpose(1, 0, 2).named("corner_turn").reshape(RANGES, 2 * PULSES)
doppler = (bins @ filters).named("doppler").astype("fixed<17,17,RND,SAT>").reshape(RANGES, PULSES, 2)
magnitude = hlsgen.hypot(doppler[:, :, 0], doppler[:, :, 1]).astype("ufixed<17,17,RND,SAT>")
integrated = (before * 0.875 + magnitude).astype("ufixed<22,20,RND,SAT>")
model = hlsgen.Model([echoes, before], {"targets": integrated > threshold, "integrated": integrated})

project = hlsgen.convert(
    model,
    "pulse_integration_prj",
    project_name="pulse_integration",
    part="xc7z020clg400-1",
    port_format="dma",
    lanes=2,
    free_running=True,
    state={"integrated": "before"},
)

# One target, in range bin 31 and Doppler filter 5. In a single pulse it is weaker than the noise.
samples = np.random.default_rng(0).normal(0, 100, (DWELLS, PULSES, RANGES, 2))
echo = 90 * np.exp(2j * np.pi * 5 * np.arange(PULSES) / PULSES)
samples[:, :, 31] += np.stack([echo.real, echo.imag], -1)

targets = project.predict(samples.round(), parameters={"threshold": 7000})
print("targets in each dwell:", targets.sum((1, 2)).tolist())
print("the last one's range bin and filter:", np.argwhere(targets[-1]).tolist())
print("clocks for a dwell:", project.report().to_dict()["cycles_per_frame"])
