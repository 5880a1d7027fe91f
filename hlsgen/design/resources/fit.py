"""Says why a design does not fit its part, and what would make it fit."""

from collections.abc import Callable

from ..model.design import Design
from ..model.fabric import AGILEX, Resources
from ..model.parts import ULTRA_RAM_BITS, bits_in, products_in
from .devices import DEVICES, Device
from .estimate import Estimate, estimate

RESOURCE_NAMES = {"lut": "LUTs", "ff": "flip-flops", "bram18": "block RAMs", "uram": "UltraRAMs", "dsp": "DSPs"}
SHARES = {"lut": 0.7, "ff": 0.7, "bram18": 0.95, "uram": 1.0, "dsp": 0.95}
"""Advice aims at these shares of the part, which leaves room for the estimate's error and for routing."""
_MOST_SLOWDOWN = 1 << 12

Folder = Callable[[int], Design]
"""Plans the same model for a `target_cycles`."""


def excess(used: Resources, capacity: Resources) -> list[str]:
    """The resources of which there are too few."""
    return [name for name in RESOURCE_NAMES if getattr(used, name) > getattr(capacity, name)]


def misfit(design: Design, device: Device, folded_for: Folder) -> str:
    needs = _shortages(design, device)
    if folding := _folding_that_fits(design, device, folded_for):
        remedies = [folding]
    else:
        # What stands in the way is what folding leaves, such as the weights.
        slowest = folded_for(_clocks(design) * _MOST_SLOWDOWN) if _folds(design) else design
        left = _shortages(slowest, device)
        if left and left != needs:
            needs += f", and when folded far still {left}"
        remedies = _remedies(slowest if left else design, device)
    if not design.options.memory_bits and design.options.streams and _lacks_ram(design, device):
        remedies.insert(
            len(remedies) if folding else 0,
            "set `memory_bits`, so that blocks, weights and long FIFOs can lie in external memory",
        )
    if larger := _smallest_that_fits(design, device):
        remedies.append(f"take a larger part, such as the {larger.name}")
    return f"the design does not fit the {device.name}, as it needs an estimated {needs}; {', or '.join(remedies)}"


def _lacks_ram(design: Design, device: Device) -> bool:
    return "bram18" in excess(estimate(design, device.name).total, device.capacity)


def _folds(design: Design) -> bool:
    return any(layer.kernel.folds for layer in design.layers)


def _shortages(design: Design, device: Device) -> str:
    figures = estimate(design, device.name)
    return " and ".join(_shortage(design, figures, device, each) for each in excess(figures.total, device.capacity))


def _remedies(design: Design, device: Device) -> list[str]:
    figures = estimate(design, device.name)
    return list(
        dict.fromkeys(_remedy(design, figures, device, each) for each in excess(figures.total, device.capacity))
    )


def _largest(rows: dict[str, Resources], resource: str) -> tuple[int, str]:
    return max(((getattr(row, resource), name) for name, row in rows.items()), key=lambda pair: pair[0])


def _shortage(design: Design, figures: Estimate, device: Device, resource: str) -> str:
    (in_layer, layer), (in_fifo, fifo) = _largest(figures.layers, resource), _largest(figures.channels, resource)
    name = next(each.names[0] for each in design.layers if each.identifier == layer)
    most = f"{in_fifo:,} for FIFO {fifo!r}" if in_fifo > in_layer else f"{in_layer:,} for layer {name!r}"
    used, capacity = getattr(figures.total, resource), getattr(device.capacity, resource)
    return f"{used:,} {RESOURCE_NAMES[resource]} of {capacity:,} ({most})"


def _remedy(design: Design, figures: Estimate, device: Device, resource: str) -> str:
    """Where folding is not enough."""
    (in_layer, name), (in_fifo, _) = _largest(figures.layers, resource), _largest(figures.channels, resource)
    layer = next(each for each in design.layers if each.identifier == name)
    if not design.options.streams:
        return "use io_stream"
    if in_fifo > in_layer and (design.options.fifo_depth or design.options.fifos):
        return "leave the FIFOs' depths to hlsgen"
    if resource != "bram18":
        return "lower `lanes` or the width of `precision`"
    if in_fifo <= in_layer and bits_in(layer.parts(), "weights") > bits_in(layer.parts(), "ram"):
        return "store fewer bits of weights, with a narrower `weight_precision` or narrower quantizers"
    unused_bits = (device.capacity.uram - figures.total.uram) * ULTRA_RAM_BITS
    if in_fifo <= in_layer and 0 < bits_in(layer.parts(), "ram") <= unused_bits:
        return "lower `lanes`, so that fewer and deeper RAMs fill the UltraRAM"
    if in_fifo <= in_layer and not layer.kernel.is_lockstep:
        return (
            "narrow the data's type, or carry the ports in an order that needs no transpose (`channels_last`, `axis`)"
        )
    return "narrow the data's type, or work on smaller frames"


def _clocks(design: Design) -> int:
    return max(layer.trips for layer in design.layers) if design.options.streams else design.interval


def _multipliers(design: Design) -> int:
    return sum(products_in(layer.parts()) for layer in design.layers)


def _folding_that_fits(design: Design, device: Device, folded_for: Folder) -> str | None:
    """The fastest, by bisection. Where none leaves the room that is aimed at, one that merely fits will do."""
    if not _folds(design):
        return None
    whole, clocks = device.capacity, _clocks(design)
    roomy = Resources(**{name: int(count * SHARES[name]) for name, count in vars(whole).items()})
    # FIFOs are slow to size, and the deep ones hold much the same at any folding.
    in_fifos = Resources(bram18=sum(each.bram18 for each in estimate(design, device.name).channels.values()))

    def fits(cycles: int, capacity: Resources) -> bool:
        return not excess(estimate(folded_for(cycles), device.name).total + in_fifos, capacity)

    slower = [clocks << doublings for doublings in range(1, _MOST_SLOWDOWN.bit_length())]
    for capacity in (roomy, whole) if fits(slower[-1], whole) else ():
        if enough := next((cycles for cycles in slower if fits(cycles, capacity)), None):
            too_short = enough // 2
            while enough - too_short > max(too_short // 100, 1):
                middle = (too_short + enough) // 2
                too_short, enough = (too_short, middle) if fits(middle, capacity) else (middle, enough)
            return _advice(design, device, folded_for(enough), enough)
    return None


def _advice(design: Design, device: Device, folded: Design, target_cycles: int) -> str:
    lacks_dsps = "dsp" in excess(estimate(design, device.name).total, device.capacity)
    option = f"`max_multipliers` to {_multipliers(folded)}" if lacks_dsps else f"`target_cycles` to {target_cycles}"
    return f"set {option}, for {_clocks(folded):,} clocks a frame instead of {_clocks(design):,}"


def _smallest_that_fits(design: Design, device: Device) -> Device | None:
    """Of the same vendor."""
    own = [each for each in DEVICES.values() if (each.fabric is AGILEX) == (device.fabric is AGILEX)]
    by_size = sorted(own, key=lambda each: each.capacity.area)
    return next((each for each in by_size if not excess(estimate(design, each.name).total, each.capacity)), None)
