"""Counts the arithmetic that a graph does."""

import math

import numpy as np
import onnx

from mclnn.export.graph import proto_of
from mclnn.export.runtime import open_session


def multiply_adds(model):
    """In the products of one decision for one source."""
    proto, description = proto_of(model), model.description
    weights = {tensor.name: tensor.dims for tensor in proto.graph.initializer}
    per_output = {}
    for node in proto.graph.node:
        if node.op_type in ("Conv", "MatMul"):
            dims = weights[node.input[1]]
            per_output[node.output[0]] = math.prod(dims[1:]) if node.op_type == "Conv" else dims[0]
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in per_output)
    shapes = {"mel": (description.stride_frames, description.front_end.mels), **model.state_shapes}
    inputs = {name: np.zeros((1, *shape), np.float32) for name, shape in shapes.items()}
    results = open_session(proto.SerializeToString()).run(list(per_output), inputs)
    return sum(one.size * count for one, count in zip(results, per_output.values(), strict=True))
