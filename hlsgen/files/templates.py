"""Where the templates are, and the filters that they may use."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2

from ..design.model.design import Channel, Layer, Port
from ..design.model.literals import literal
from ..design.planner.assembly import shape_text
from ..names import as_text, cmake_word, tcl_word
from ..options import Options
from ..samples.control import FAULTS
from ..samples.encoding import is_bridged
from ..windows import BUSY, HOLD, NEAR
from . import cpp


@cache
def package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _headline(layer: Layer) -> str:
    given = " + ".join(str(channel.lanes) for channel in layer.inputs)
    sent = str(layer.outputs[0].lanes) if layer.outputs else ""
    lanes = " to ".join(dict.fromkeys(filter(None, (given, sent))))
    return (
        f"{as_text(layer.names[0])}: {layer.summary}. Kernel {layer.kernel.name}, {lanes} lane{'s' * (lanes != '1')}."
    )


def _elements(channel: Channel) -> int:
    return channel.lanes * channel.beats


def _frame_beats(channel: Channel, options: Options) -> int:
    return channel.beats // options.frames_per_call


def _lane_content(channel: Channel) -> str:
    type = channel.type
    if type.kind == "float":
        return f"an IEEE 754 float of {type.width} bits"
    code = f"{type.width} bit(s), {'signed' if type.signed else 'unsigned'}"
    scale = f", in units of 2^{-type.fraction}" if type.fraction else ""
    extension = ", extended by the sign" if type.signed else ", extended with zeros"
    return code + scale + (extension if channel.lane_bits > type.width else "")


@jinja2.pass_context
def _piece(context: jinja2.runtime.Context, port: Port, name: str, *arguments: Any) -> str:
    """What a macro of templates/interfaces makes of the port. A kind that lacks the macro has its base class's."""
    for kind in type(port.interface).__mro__[:-1]:
        macros = context.environment.get_template(f"interfaces/{vars(kind)['name'] or 'interface'}.j2").module
        if hasattr(macros, name):
            return str(getattr(macros, name)(port, context.parent, *arguments))
    raise jinja2.TemplateError(f"the interface {port.interface.name} has no macro {name}")


@cache
def template_environment(folders: tuple[Path, ...] = ()) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, package_folder("hlsgen_templates")]),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        optimized=False,
        bytecode_cache=jinja2.FileSystemBytecodeCache(),
    )
    spellings = (cpp.cpp_type, cpp.c_type, cpp.table_type, literal, cpp.braced)
    environment.filters |= {function.__name__: function for function in spellings}
    environment.filters |= {"text": as_text, "tcl": tcl_word, "cmake": cmake_word, "shape": shape_text}
    environment.filters |= {"headline": _headline, "elements": _elements, "frame_beats": _frame_beats}
    environment.filters |= {"lane_content": _lane_content, "piece": _piece}
    environment.globals |= {"HOLD": HOLD, "BUSY": BUSY, "NEAR": NEAR, "FAULTS": FAULTS}
    environment.tests["bridged"] = is_bridged
    return environment


def render_text(template: str, **values: Any) -> str:
    return template_environment().get_template(template).render(values)
