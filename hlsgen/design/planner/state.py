"""Joins the two ports through which each state was planned."""

from dataclasses import replace

from ...names import layer_namer
from ..kernels.io.recall import Recall
from ..model.design import Design, Layer
from ..model.kernel import Beats
from .assembly import shape_text


def with_state(design: Design) -> Design:
    inputs, outputs = ({port.name: port for port in side} for side in (design.inputs, design.outputs))
    name_layer = layer_namer(design.options.project_name, *(layer.identifier for layer in design.layers))
    recalls = []
    for following, last in design.options.state.items():
        left, given = outputs.pop(following).channel, inputs.pop(last)
        beats, summary = Beats(left.lanes, left.beats), f"the {shape_text(given.shape)} state of the frame before"
        kernel = Recall((beats,), beats, beats.number, left.type)
        recalls.append(Layer(name_layer(last), (last,), summary, kernel, None, (left,), (given.channel,)))
    return replace(design, inputs=(*inputs.values(),), outputs=(*outputs.values(),), layers=(*recalls, *design.layers))
