"""The command line. Heavy modules are imported inside the commands, so that --help is quick."""

from __future__ import annotations

import functools
import json
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import __version__
from .errors import DesignWarning, Error, MismatchError, ToolError, about
from .options import HELP

if TYPE_CHECKING:
    from .project import Project

Outcome = tuple[dict[str, Any], str]
"""What a command prints with --json, and without."""
_VALUES = {"backend": "NAME", "io_type": "NAME", "precision": "TYPE", "part": "NAME", "project_name": "NAME"}
_VALUES |= {
    "calibration": "FILE",
    "accuracy": "SHARE",
    "clock_period": "NS",
    "packing": "NAME",
    "port_format": "NAME",
    "framing": "NAME",
    "namespace": "NAME",
    "dims": "NAME=SIZE",
    "state": "OUTPUT=INPUT",
}
_PAIRS = ("dims", "state")


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # often an unset shell variable, which must not stand for the current folder
            self.fail("the path is empty; give a name, or . for the current folder", param, ctx)
        return super().convert(value, param, ctx)


_PATH = _Path(path_type=Path)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if as_json:
                click.echo(json.dumps({"error": error.format_message()}))
            raise


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="hlsgen")
def main() -> None:
    """Turn a model into an HLS C++ project, and check it in a second.

    Exit status: 0 for success, 1 for a mismatch or a failed tool, 2 for refused input.
    """


def _command(function: Callable[..., Outcome]) -> click.Command:
    """Adds --json, and turns warnings and errors into messages and an exit status."""

    @functools.wraps(function)
    def run(as_json: bool, **arguments: Any) -> None:
        status, text = 0, ""
        with warnings.catch_warnings():
            warnings.simplefilter("default", DesignWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(f"warning: {message}", err=True)
            try:
                figures, text = function(**arguments)
            except MismatchError as error:
                status, figures, text = 1, error.verification.to_dict(), str(error)
            except (Error, MemoryError) as error:
                message = (
                    str(error) if isinstance(error, Error) else "out of memory; use smaller tensors or fewer samples"
                )
                status, figures = 1 if isinstance(error, ToolError) else 2, {"error": message}
                click.echo(f"error: {message}", err=True)
        if as_json or text:
            click.echo(json.dumps(figures, indent=1) if as_json else text)
        sys.exit(status)

    command = main.command()(run)
    command.params.append(
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object and nothing else.")
    )
    return command


def _option_flags(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    flags = [click.option("--config", type=_PATH, metavar="FILE", help="YAML file of options. Flags win over it.")]
    for name, meaning in HELP.items():
        flag = "--" + name.replace("_", "-")
        if name in ("channels_last", "free_running"):
            flags.append(click.option(f"{flag}/--no-{flag[2:]}", default=None, help=meaning))
        else:
            flags.append(click.option(flag, metavar=_VALUES.get(name, "N"), multiple=name in _PAIRS, help=meaning))
    for add in reversed(flags):
        function = add(function)
    return function


def _conversion_flags(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    force = click.option("--force", is_flag=True, help="Overwrite files that were edited, or not written by hlsgen.")
    folder = click.option(
        "-o", "--output-dir", type=_PATH, metavar="DIR", help="The project folder.  [default: MODEL_prj]"
    )
    return folder(_option_flags(force(function)))


def _project(reads: Path | None = None, writes: Path | None = None, *, model: Path, **conversion: Any) -> Project:
    """The project of a command that reads and writes one more file each. Neither may harm the other, or the project."""
    from .store.outputs import check_output
    from .store.paths import check_apart

    read, written = [reads] if reads else [], [writes] if writes else []
    check_apart(written, read)
    project = _open_or_convert(model, read, written, **conversion)
    if writes:
        check_output(writes, project.path)
    return project


def _open_or_convert(
    model: Path,
    reads: Sequence[Path],
    writes: Sequence[Path],
    output_dir: Path | None,
    config: Path | None,
    force: bool,
    if_needed: bool = True,
    **flags: Any,
) -> Project:
    from .project import load

    if if_needed and model.is_dir():
        if output_dir or config or any(value is not None for value in _given(flags).values()):
            raise Error(f"{model}: options apply when a model is converted; give the model instead of its project")
        return load(model)
    from .pipeline import convert_with

    folder = output_dir or Path(f"{model.stem}_prj")
    option_files = [config] if config else []
    return convert_with(model, folder, _option_sets(config, flags), force, if_needed, option_files, reads, writes)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags as options. Those that were left out are None."""
    return flags | {
        name: {pair.rpartition("=")[0] or pair: pair.rpartition("=")[2] for pair in flags[name]} or None
        for name in _PAIRS
    }


def _option_sets(config: Path | None, flags: dict[str, Any]) -> list[Any]:
    """Later ones win."""
    if not config:
        return [_given(flags)]
    from .frontends.read import beside
    from .frontends.yaml_file import read_yaml
    from .options import read_options

    with about(config):
        content = read_yaml(config)
        located = beside(config, content)
        read_options(content)
    return [located, _given(flags)]


@_command
@click.argument("model", type=_PATH)
@_conversion_flags
def convert(**conversion: Any) -> Outcome:
    """Write the project for MODEL, an .onnx, .keras or .yaml file."""
    from .design.resources.devices import find_device, unchecked_remark
    from .store.manifest import read_manifest

    project = _project(if_needed=False, **conversion)
    part = read_manifest(project.path).options.part
    unchecked = f"\n{unchecked_remark(part)}" if part and not find_device(part) else ""
    return {"project": str(project.path)}, f"wrote {project.path}{unchecked}"


@_command
@click.argument("model", metavar="MODEL_OR_DIR", type=_PATH)
@_conversion_flags
@click.option("--input", "input_file", type=_PATH, metavar="FILE", help="Samples: .npy, .npz, .pb, .csv or .dat.")
@click.option("--output", "output_file", type=_PATH, metavar="FILE", help="Save the results: .npy, .npz, .csv or .dat.")
@click.option(
    "--samples",
    type=click.IntRange(1),
    metavar="N",
    help="How many samples to run.  [default: up to 16, or the file's]",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed of the generated samples.")
@click.option("--simulator", default="portable", metavar="NAME", help="portable, vendor or rtl.  [default: portable]")
@click.option("--vendor-include", type=_PATH, metavar="DIR", help="Folder of the vendor's headers.")
@click.option("--tolerance", type=float, metavar="T", help="Largest error against the source model that passes.")
def csim(
    input_file: Path | None,
    output_file: Path | None,
    samples: int | None,
    seed: int,
    simulator: str,
    vendor_include: Path | None,
    tolerance: float | None,
    **conversion: Any,
) -> Outcome:
    """Compile and simulate, and compare with the golden model."""
    from .samples.sample_files import check_output_path, read_samples, write_samples
    from .store.outputs import replacing

    project = _project(input_file, output_file, **conversion)
    names = list(project.output_shapes)
    if output_file:
        check_output_path(output_file, len(names))
    data = read_samples(input_file, project.input_shapes) if input_file else None
    result = project.verify(
        data, samples=samples, seed=seed, simulator=simulator, vendor_include=vendor_include, tolerance=tolerance
    )
    if output_file:
        results = result.outputs if len(names) > 1 else {names[0]: result.outputs}
        with replacing(output_file) as file:
            write_samples(file, output_file.suffix.lower(), results, result.samples)
    return result.to_dict() | {"project": str(project.path)}, f"{result}\nproject: {project.path}"


@_command
@click.argument("model", metavar="MODEL_OR_DIR", type=_PATH)
@_conversion_flags
@click.option("--html", type=_PATH, metavar="FILE", help="Also write a page with the graph and a timeline.")
@click.option("--check", is_flag=True, help="Also test the hardware rules on RAM ports and dependences.")
@click.option("--stall-seed", type=int, metavar="N", help="Let the ports stall at random.")
def report(html: Path | None, check: bool, stall_seed: int | None, **conversion: Any) -> Outcome:
    """Show cycles, buffers and FIFOs, with no vendor tool."""
    from .store.outputs import replacing

    figures = _project(writes=html, **conversion).report(check=check, stall_seed=stall_seed)
    if html:
        with replacing(html) as file:
            file.write(figures.to_html().encode())
    return figures.to_dict(), str(figures)


@_command
@click.argument("folder", metavar="DIR", type=_PATH)
@click.option("--cosim", is_flag=True, help="Also co-simulate the RTL.")
@click.option("--export", is_flag=True, help="Also export the IP.")
@click.option("--tool", "tool_name", default="vendor", metavar="NAME", help="vendor or open.  [default: vendor]")
def synth(folder: Path, cosim: bool, export: bool, tool_name: str) -> Outcome:
    """Run the installed vendor tool and read its report, or get area and clock from open tools."""
    from .project import load
    from .report.open_synthesis import render_open_synthesis
    from .report.text import render_synthesis

    project = load(folder)
    if tool_name.lower() != "vendor":
        figures = project.synth(cosim=cosim, export=export, tool=tool_name)
        return {"synthesis": figures}, render_open_synthesis(figures)
    # Ours come first: they take seconds, and would show a deadlock.
    ours = project.report().to_dict()
    tool = project.synth(cosim=cosim, export=export)
    return {"synthesis": tool, "hlsgen": ours}, render_synthesis(tool, ours)


@_command
@click.argument("model", metavar="MODEL_OR_DIR", type=_PATH)
@_conversion_flags
@click.option("--ip", type=_PATH, metavar="DIR", help="Also write it there as packaged IP, for Vivado and FuseSoC.")
def verilog(ip: Path | None, **conversion: Any) -> Outcome:
    """Turn the C++ into one Verilog file with open tools, and print its path."""
    project = _project(**conversion)
    path = project.verilog()
    if not ip:
        return {"project": str(project.path), "verilog": str(path)}, str(path)
    folder = project.export_ip(ip, force=conversion["force"])
    return {"project": str(project.path), "verilog": str(folder / path.name), "ip": str(folder)}, str(
        folder / path.name
    )


@_command
@click.argument("model", type=_PATH)
@_option_flags
def stages(model: Path, config: Path | None, **flags: Any) -> Outcome:
    """Print what each stage makes of MODEL, for debugging. Nothing is written."""
    from .pipeline import stages_of

    texts = stages_of(model, _option_sets(config, flags))
    shown, before = [], ""
    for name, text in texts.items():
        shown.append(f"== {name}: no change" if text == before else f"== {name}\n{text}")
        before = text
    return dict(texts), "\n".join(shown)


@_command
def ops() -> Outcome:
    """List the supported operators and their limits."""
    from .report.operators import list_operators, operator_tables
    from .report.text import columns

    return list_operators(), "\n\n".join(columns(table, 3) for table in operator_tables())
