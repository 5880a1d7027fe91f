"""A project folder, opened."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import Error, about, unknown
from .graph import layers
from .samples import host
from .samples.encoding import encode_inputs
from .samples.registers import RegisterMap
from .sim import refusals
from .sim.simulator import Simulator
from .sim.unusual import check_unusual
from .store.contents import Contents, PathLike, open_contents
from .store.folder import check_writable, in_use
from .store.manifest import MANIFEST, read_manifest
from .types import Array, Shape

if TYPE_CHECKING:
    from .report.report import Report
    from .sim.verify import Firmware, Verification


class Project:
    """Made by `convert` or `load`. It answers for the model and options that it was made with, or refuses."""

    def __init__(self, path: PathLike, contents: Contents | None = None) -> None:
        self.path = Path(path).absolute()
        self._contents = contents or open_contents(self.path)
        self._checked_manifest = b""

    def __repr__(self) -> str:
        return f"<hlsgen.Project {str(self.path)!r}>"

    @contextmanager
    def _own_folder(self) -> Iterator[Contents]:
        """For all that uses the folder's files. No conversion can change them inside the block."""
        with ExitStack() as stack:
            with about(self.path):
                stack.enter_context(in_use(self.path))
                self._check_owner()
            yield self._contents

    def _check_owner(self) -> None:
        file = self.path / MANIFEST
        if file.is_file() and file.read_bytes() == self._checked_manifest:
            return
        manifest = read_manifest(self.path)
        if manifest.fingerprint != self._contents.manifest.fingerprint:
            raise Error(
                "another model, or other options, were converted into this folder meanwhile; "
                "give each its own folder, or open what it holds with hlsgen.load"
            )
        self._contents, self._checked_manifest = replace(self._contents, manifest=manifest), file.read_bytes()

    @property
    def input_shapes(self) -> dict[str, Shape]:
        """The shape of one sample of each input, in the order of the ports."""
        return {name: x.shape for name, x in self._contents.graph.inputs.items()}

    @property
    def output_shapes(self) -> dict[str, Shape]:
        return {name: x.shape for name, x in self._contents.graph.outputs.items()}

    @property
    def parameters(self) -> dict[str, Array]:
        """What the host can set while the design runs, with the values that each has after a reset."""
        return {name: each.values.copy() for name, each in self._contents.graph.parameters.items()}

    def predict(
        self, x: Any, simulator: str = "portable", vendor_include: PathLike | None = None, *, parameters: Any = None
    ) -> Any:
        """Run the firmware in C simulation, or its Verilog. It is compiled on first use, and after a change.

        Samples that saturate or vanish in a type that hlsgen picked are refused.
        """
        with self._own_folder() as stored:
            contents = stored.with_parameters(parameters)
            batch, firmware = contents.batch(x), _simulator(contents, simulator, vendor_include)
            refusals.check_ports(contents.graph, batch.arrays)
            results = firmware.run(batch.arrays)
            # Only the portable simulator notes saturations, and only the golden model knows their layers.
            is_clear = isinstance(firmware, Simulator) and firmware.kind == "portable" and not firmware.saturated
            if not is_clear and refusals.can_saturate(contents.graph):
                refusals.run_golden(contents.graph, batch.arrays)
            check_unusual(contents, batch.arrays, results)
            return batch.returned(results)

    def golden(self, x: Any, *, parameters: Any = None) -> Any:
        """Run the numpy model, which gives the same bits as the firmware, and refuses the same samples."""
        contents = self._contents.with_parameters(parameters)
        batch, graph = contents.batch(x), contents.graph
        refusals.check_ports(graph, batch.arrays)
        results = refusals.run_golden(graph, batch.arrays)
        check_unusual(contents, batch.arrays, results)
        return batch.returned(results)

    def trace(self, x: Any, *, parameters: Any = None) -> dict[str, Array]:
        """Each layer's real values in the numpy model, by the layer's name, with samples stacked as in `x`."""
        batch, graph = self._contents.batch(x), self._contents.with_parameters(parameters).graph
        if not graph.layers and any(node.inputs for node in graph.nodes):
            raise Error(f"{self.path}: a project of format 1 does not record its layers; convert the model again")
        return {
            name: batch.shaped(values) for name, values in layers.trace(graph, encode_inputs(graph, batch.arrays)[0])
        }

    def pack(self, x: Any) -> Any:
        """Samples as the bytes that a DMA sends, frame after frame. Several inputs travel as a dict."""
        ports = self._contents.host_ports(inputs=True)
        arrays = self._contents.batch(x).arrays
        refusals.check_ports(self._contents.graph, arrays)
        codes = encode_inputs(self._contents.graph, arrays)[0]
        return host.one_or_all({port.name: port.to_bytes(codes[port.name]) for port in ports})

    def unpack(self, data: Any) -> Any:
        """The received bytes of one frame as one result, and those of several as a stack."""
        try:
            return host.unpack_ports(self._contents.host_ports(inputs=False), data)
        except (ValueError, TypeError) as error:
            raise Error(f"the received data: {error}") from None

    def weight_bytes(self) -> bytes:
        """What must lie at the address `weights`. It is empty if all weights are on chip."""
        with self._own_folder() as contents:
            return contents.weight_bytes()

    def register_writes(
        self,
        scratch: int | None = None,
        weights: int | None = None,
        ports: Mapping[str, int] | None = None,
        parameters: Any = None,
    ) -> list[tuple[int, int]]:
        """The 32-bit writes, as (offset, value), that set what is named, make it take effect, and start the design."""
        registers = self._contents.manifest.register_map or RegisterMap((), (), ())
        try:
            return registers.writes(scratch, weights, ports, self._contents.with_parameters(parameters).given_codes)
        except ValueError as error:
            raise Error(str(error)) from None

    def verify(
        self,
        x: Any = None,
        *,
        samples: int | None = None,
        seed: int = 0,
        simulator: str = "portable",
        vendor_include: PathLike | None = None,
        tolerance: float | None = None,
        parameters: Any = None,
    ) -> Verification:
        """Compare C simulation with the golden and the source model, on `x` or on seeded and extreme inputs.

        Raises MismatchError unless the firmware and the golden model agree bit for bit, and each output is near the
        source model's: within `accuracy` for picked types, within a tenth for named ones, or else within `tolerance`.
        """
        from .sim.verify import verify

        with self._own_folder() as stored:
            contents = stored.with_parameters(parameters)
            firmware = _simulator(contents, simulator, vendor_include, checking=True)
            return verify(contents, firmware, x, samples, seed, tolerance)

    def report(self, *, check: bool = False, stall_seed: int | None = None) -> Report:
        """Cycles, buffers and FIFOs, from a clocked simulation of the firmware.

        `check` also tests the hardware rules. `stall_seed` makes the ports stall at random.
        """
        from .report.report import make_report

        with self._own_folder() as contents:
            return make_report(contents, check, stall_seed)

    def verilog(self) -> Path:
        """One self-contained Verilog file, which the open tools make of the firmware on first use."""
        from .rtl.verilog import build_verilog

        with self._own_folder() as contents:
            return build_verilog(contents).path

    def export_ip(self, folder: PathLike, *, force: bool = False) -> Path:
        """Write the Verilog into a folder, with all that another design needs to take it in. Returns that folder.

        `force` overwrites edited files, and those that hlsgen did not write.
        """
        from .rtl.package import export_ip

        if folder == "":
            raise Error("`folder` is empty; name a folder, or '.' for the current one")
        with self._own_folder() as contents:
            export_ip(contents, Path(folder), force)
        return Path(folder).absolute()

    def synth(self, *, cosim: bool = False, export: bool = False, tool: str = "vendor") -> dict[str, Any]:
        """Run the installed vendor tool and return the figures of its report, or the open tools' area and clock."""
        from .report.synthesis import synthesize
        from .rtl.run import synthesis as open_tools

        kind = str(tool).lower()
        if kind not in ("vendor", "open"):
            raise unknown("tool", tool, ("vendor", "open"))
        if kind == "open" and (cosim or export):
            raise Error("`cosim` and `export` are for the vendor's tool; use the rtl simulator and `hlsgen verilog`")
        with self._own_folder() as contents:
            if kind == "open":
                return open_tools.synthesize(contents)
            with about(self.path):
                check_writable(self.path, "copy the project elsewhere to synthesize it")
            return synthesize(self.path, contents.manifest, cosim, export)


def _simulator(contents: Contents, kind: str, vendor_include: PathLike | None, checking: bool = False) -> Firmware:
    if str(kind).lower() == "rtl" and vendor_include is None:
        from .rtl.run.simulator import RtlSimulator

        return RtlSimulator(contents, thorough=checking)
    return Simulator(contents, kind, vendor_include, isolated=checking)


def load(path: PathLike) -> Project:
    """Open a project folder. It needs nothing outside itself."""
    return Project(path)
