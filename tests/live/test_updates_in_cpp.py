"""The C++ behind a vendor's registers, with AMD's headers, while the host writes between any two clocks."""

import subprocess

import numpy as np
from support import AMD_HEADERS

import hlsgen

FRAMES, CLOCKS = 150, 4000
MAIN = """
#include <cstdio>
#include "firmware/myproject.cpp"

int main() {
    static host_registers_type file;
    hls::stream<x_beat> x;
    hls::stream<y_beat> y;
    x_beat beat;
    beat[0] = 1, beat[1] = 2;
    for (unsigned sends, offset, value; scanf("%u %u %u", &sends, &offset, &value) == 3;) {
        if (sends) x.write(beat);
        if (offset) ((unsigned *)&file)[(offset - 0x400) / 4] = value;
        myproject(x, y, file.hold, file.gain_stamp, file.gain_words, file.mix_stamp, file.mix_words);
        while (!y.empty()) {
            const y_beat result = y.read();
            for (int lane = 0; lane < 4; lane++) printf("%d ", int(result[lane]));
        }
    }
}
"""


def test_no_frame_sees_a_mix(tmp_path):
    rng = np.random.default_rng(0)
    sets = [{"gain": number + 1, "mix": rng.integers(-128, 128, (2, 4))} for number in range(40)]
    x, gain, mix = hlsgen.Input("x", (2, 2), "int8"), *(hlsgen.Parameter(*own, "int8") for own in sets[0].items())
    project = hlsgen.convert(hlsgen.Model([x], {"y": (x * gain) @ mix}), tmp_path, free_running=True)
    (tmp_path / "main.cpp").write_text(MAIN)
    subprocess.run(["g++", "-w", f"-I{AMD_HEADERS}", "main.cpp", "-o", "main"], cwd=tmp_path, check=True)

    writes = []
    for own in sets[1:]:  # some follow so closely that they disturb the copy of the last
        writes += [(0, 0)] * rng.choice([0, 1, 3, 100]) + project.register_writes(parameters=own)
    writes += [(0, 0)] * (CLOCKS - len(writes))
    sends = np.isin(np.arange(CLOCKS), rng.choice(CLOCKS // 2, 2 * FRAMES, replace=False))
    script = "".join(f"{int(beat)} {offset} {value}\n" for beat, (offset, value) in zip(sends, writes, strict=True))
    printed = subprocess.run([tmp_path / "main"], input=script, capture_output=True, text=True, check=True).stdout

    results = [(np.array([[1, 2]] * 2) * own["gain"] @ own["mix"]).ravel().tolist() for own in sets]
    taken = [results.index(frame) for frame in np.array(printed.split()[: 8 * FRAMES], int).reshape(-1, 8).tolist()]
    assert len(taken) == FRAMES and taken == sorted(taken) and taken[-1] == len(sets) - 1 and len(set(taken)) > 8
