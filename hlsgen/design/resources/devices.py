"""The FPGAs whose capacity is known, by the start of their part numbers."""

import difflib
import re
from dataclasses import dataclass

from ..model.fabric import AGILEX, SEVEN_SERIES, ULTRASCALE_PLUS, Fabric, Resources

# LUTs, block RAMs of 36 kbit, UltraRAMs and DSP slices. Each LUT has two flip-flops.
_SEVEN_SERIES = {
    "xc7z007s": (14_400, 50, 0, 66),
    "xc7z010": (17_600, 60, 0, 80),
    "xc7z012s": (34_400, 72, 0, 120),
    "xc7z014s": (40_600, 107, 0, 170),
    "xc7z015": (46_200, 95, 0, 160),
    "xc7z020": (53_200, 140, 0, 220),
    "xc7z030": (78_600, 265, 0, 400),
    "xc7z035": (171_900, 500, 0, 900),
    "xc7z045": (218_600, 545, 0, 900),
    "xc7z100": (277_400, 755, 0, 2020),
}
_ULTRASCALE_PLUS = {
    "xczu1": (37_440, 108, 0, 216),
    "xczu2": (47_232, 150, 0, 240),
    "xczu3": (70_560, 216, 0, 360),
    "xczu4": (87_840, 128, 48, 728),
    "xczu5": (117_120, 144, 64, 1248),
    "xczu6": (214_604, 714, 0, 1973),
    "xczu7": (230_400, 312, 96, 1728),
    "xczu9": (274_080, 912, 0, 2520),
    "xczu11": (298_560, 600, 80, 2928),
    "xczu15": (341_280, 744, 112, 3528),
    "xczu17": (423_403, 796, 102, 1590),
    "xczu19": (522_720, 984, 128, 1968),
    "xczu28": (425_280, 1080, 80, 4272),
    "xczu48": (425_280, 1080, 80, 4272),
    "xczu49": (425_280, 1080, 80, 4272),
    "xck24": (70_560, 216, 0, 360),
    "xck26": (117_120, 144, 64, 1248),
    "xcvu3p": (394_080, 720, 320, 2280),
    "xcvu5p": (600_577, 1024, 470, 3474),
    "xcvu7p": (788_160, 1440, 640, 4560),
    "xcvu9p": (1_182_240, 2160, 960, 6840),
    "xcvu11p": (1_296_000, 2016, 960, 9216),
    "xcvu13p": (1_728_000, 2688, 1280, 12_288),
    "xcvu35p": (871_680, 1344, 640, 5952),
    "xcvu37p": (1_303_680, 2016, 960, 9024),
    "xcvu47p": (1_303_680, 2016, 960, 9024),
    "xcu50": (871_680, 1344, 640, 5952),
    "xcu55c": (1_303_680, 2016, 960, 9024),
    "xcu200": (1_182_240, 2160, 960, 6840),
    "xcu250": (1_728_000, 2688, 1280, 12_288),
    "xcu280": (1_303_680, 2016, 960, 9024),
}
# ALMs, M20K blocks and DSP blocks. An ALM has two LUTs and four flip-flops, and a DSP block two multipliers.
_AGILEX = {
    "agf014": (487_200, 7110, 4510),
    "agf019": (650_500, 8500, 1354),
    "agf022": (748_500, 10_900, 6250),
    "agf023": (782_400, 10_464, 1640),
    "agf027": (912_800, 13_272, 8528),
    "agi019": (650_500, 8500, 1354),
    "agi022": (748_500, 10_900, 6250),
    "agi023": (782_400, 10_464, 1640),
    "agi027": (912_800, 13_272, 8528),
    "agi035": (1_200_000, 14_931, 9594),
    "agi040": (1_372_000, 19_908, 12_792),
}
# How a part number is spelt, and the name above that this stands for.
_SPELLINGS = (
    (r"x[caq](7z0(?:07|12|14)s|7z\d{3}(?!\d)).*", r"xc\1"),
    (r"x[caq](zu\d+)(cg|eg|ev|dr).*", r"xc\1"),
    (r"x[cq](vu\d+p|u55c|u\d+(?![\dn])|k2[46]).*", r"xc\1"),
    (r"(ag[fi])[a-z]?(\d{3}).*", r"\1\2"),
    (r"agilex ?7", "agf014"),
)


@dataclass(frozen=True)
class Device:
    name: str
    fabric: Fabric
    capacity: Resources


DEVICES = {
    name: Device(name, fabric, Resources(lut=luts, ff=2 * luts, bram18=2 * blocks, uram=ultra, dsp=dsps))
    for fabric, table in ((SEVEN_SERIES, _SEVEN_SERIES), (ULTRASCALE_PLUS, _ULTRASCALE_PLUS))
    for name, (luts, blocks, ultra, dsps) in table.items()
} | {
    name: Device(name, AGILEX, Resources(lut=2 * alms, ff=4 * alms, bram18=blocks, dsp=2 * dsps))
    for name, (alms, blocks, dsps) in _AGILEX.items()
}


def find_device(part: str) -> Device | None:
    """The package and the speed grade do not matter."""
    spelt = part.strip().lower()
    for pattern, name in _SPELLINGS:
        if match := re.fullmatch(pattern, spelt):
            return DEVICES.get(match.expand(name))
    return DEVICES.get(spelt)


def fabric_of(part: str, otherwise: Fabric) -> Fabric:
    """An unknown part is of the back end's usual family, unless its number says 7-series."""
    device = find_device(part)
    return device.fabric if device else SEVEN_SERIES if re.match(r"x[caq]7", part, re.I) else otherwise


def unchecked_remark(part: str) -> str:
    nearest = difflib.get_close_matches(part.lower()[:7], DEVICES, n=1, cutoff=0.75)
    hint = f" The nearest that it knows is {nearest[0]}." if nearest else ""
    return f"The fit was not checked, as hlsgen does not know the part {part!r}.{hint}"
