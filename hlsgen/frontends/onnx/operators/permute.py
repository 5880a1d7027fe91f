"""ONNX operators that reshape or permute."""

import math

from ....errors import Error
from ....graph import permute
from ....graph.node import Node
from ....graph.real import RealTensor
from ..registry import Call, operator


@operator("Identity")
def identity(call: Call) -> RealTensor:
    return call.value()


@operator("Dropout", limits="Inference only, with no mask.")
def dropout(call: Call) -> RealTensor:
    if call.has(2) and call.constant(2, "training_mode").any():
        raise Error("training mode is not supported; export the model in evaluation mode")
    return call.value()


@operator("Transpose")
def transpose(call: Call) -> RealTensor:
    if min(call.get("perm") or [0]) < 0:
        raise Error(f"perm {tuple(call.get('perm'))} has a negative axis; ONNX counts them from 0")
    return call.move(lambda x: permute.transpose(x, call.get("perm")))


@operator("Reshape", limits="Constant shape.")
def reshape(call: Call) -> RealTensor:
    old, sizes = call.value().shape, call.integers("shape", 1, required=True)
    if not call.get("allowzero"):
        sizes = tuple(old[axis] if size == 0 and axis < len(old) else size for axis, size in enumerate(sizes))
    return call.move(lambda x: permute.reshape(x, sizes))


@operator("Flatten")
def flatten(call: Call) -> RealTensor:
    shape, axis = call.value().shape, call.get("axis", 1)
    if abs(axis) > len(shape):
        raise Error(f"axis {axis} is out of range for a tensor of rank {len(shape)}")
    return call.move(lambda x: permute.reshape(x, (math.prod(shape[:axis]), -1)))


@operator("Squeeze", limits="Constant axes.")
def squeeze(call: Call) -> RealTensor:
    return call.move(lambda x: permute.squeeze(x, call.integers("axes", 1) or None))


@operator("Unsqueeze", limits="Constant axes.")
def unsqueeze(call: Call) -> RealTensor:
    return call.move(lambda x: permute.expand_dims(x, call.integers("axes", 1, required=True)))


@operator("DepthToSpace", "SpaceToDepth", mode=("DCR", "CRD"))
def shuffle_pixels(call: Call) -> RealTensor:
    shape, block = call.value().shape, call.required("blocksize")
    if len(shape) != 4 or block < 1:
        raise Error(f"it needs a tensor of rank 4 and a block size from 1 up, not {shape} and {block}")
    n, channels, height, width = shape
    depth_first = call.get("mode", "DCR") == "DCR"
    # From the depth layout to (n, channel, row, block row, column, block column).
    to_space = (0, 3, 4, 1, 5, 2) if depth_first else (0, 1, 4, 2, 5, 3)

    def depth_to_space(x: Node) -> Node:
        depth = (block, block, -1) if depth_first else (-1, block, block)
        blocks = permute.transpose(permute.reshape(x, (n, *depth, height, width)), to_space)
        return permute.reshape(blocks, (n, -1, height * block, width * block))

    def space_to_depth(x: Node) -> Node:
        blocks = permute.reshape(x, (n, channels, height // block, block, width // block, block))
        return permute.reshape(permute.transpose(blocks, permute.inverse(to_space)), (n, -1, *blocks.shape[2::2]))

    return call.move(depth_to_space if call.op_type == "DepthToSpace" else space_to_depth)
