"""Every figure by which the planner trades rate, storage, latency and logic, with its reason.

What it aims at, for a design that only moves data:

    rate      1.1 times the beats of the busiest port or tensor
    width     4 times the ports' lanes
    storage   1.1 or 2.2 blocks, plus 64 beats
    latency   1.1 times the least possible, plus 32 clocks

A rate below is clocks a frame over the budget. How products fold is in kernels/compute/.
"""

# ---- Rate

RATE_FOR_STORAGE = 1.08
"""The most to pay for less storage. It leaves the outlets and the FIFOs the rest of the 1.1."""
RATE_FOR_LOGIC = 1.015
"""The most to pay for less logic, which is too little to notice."""
RATE_FOR_ONE_GEARBOX = 1.04
"""The most to pay for one gearbox in place of two. A kernel may have one on each side, within RATE_FOR_STORAGE."""
RATE_FOR_SPLITTING_OUTLET = 1.02
"""The most to pay for a kernel that pauses to split its beats, in place of another kernel that does so."""
RATE_FOR_SHALLOW_FIFOS = 1.098
"""The most to pay for a FIFO of few beats in place of many rows. The clocked simulation adds a few clocks to it."""
RATE_FOR_ANY_FIFO = 0.005
"""What a frame may always take longer than with unbounded FIFOs. The last clocks of rate would take the most depth."""
HOPELESS_RATE = 1.25
"""Beats that would be slower than this are not tried, and a layer that ends up so gets a warning."""
NEEDLESS_RATE = 0.25
"""Once beats are wide enough to be this fast, wider ones are not tried."""
GEARBOX_SLACK = 1 / 8
"""One of the widths that are tried leaves this share of a row's clocks idle, for the gearboxes around the kernel."""

# ---- Width

WIDEST_OVER_PORTS = 4
"""A kernel is at most this many times as wide as the ports, unless that would cost clocks."""

# ---- Storage

BLOCKS_IN_PLACE, BLOCKS_IN_A_RING = 1.1, 2.2
"""A block that can overwrite the last needs one block of RAM, and any other two. Padding may add a tenth."""
SPARE_BEATS = 64
"""What a buffer may hold beyond its blocks: the dependence distance, a gearbox, and the FIFOs between its kernels."""
LONG_SIDE_BEATS = 20
"""From here on, the second kernel that a rectangle needs to be swapped in place holds under a tenth of a block."""

# ---- Latency

LATENCY_SHARE, LATENCY_CLOCKS = 0.04, 12
"""A kernel may add this share of the budget, and these clocks, for less logic. Two such stay within the aim."""
STRETCH_SHARE, STRETCH_CLOCKS = 0.025, 8
"""A kernel between faster neighbours may still take this share of the budget, and these clocks, and so be narrow.
Beside a skip, its clocks are beats in that FIFO, so three such kernels must stay within a tenth of a frame."""

# ---- Time to plan

SMALL_TENSOR = 1 << 16
"""Up to so many elements, a kernel that works from tables is quick to plan, and so always competes."""
LARGEST_GROUP = 4096
"""That kernel moves small blocks several at a time, up to so many elements, so that beats need not end with them."""

# ---- Products

LUTS_WORTH_A_DSP = 48
"""While the part has DSPs left. It is far below their ratio on a part, since a DSP that no product takes lies idle."""
