"""Counts the arithmetic that a graph does."""

import math

import onnx

from mclnn.export.fixed import fixed_graph


def multiply_adds(model):
    """In the products of one decision for one source."""
    graph = onnx.shape_inference.infer_shapes(fixed_graph(model, 1, 1), data_prop=True).graph
    shapes = {
        one.name: [axis.dim_value for axis in one.type.tensor_type.shape.dim]
        for one in graph.value_info
    }
    weights = {tensor.name: tensor.dims for tensor in graph.initializer}
    total = 0
    for node in graph.node:
        if node.op_type in ("Conv", "MatMul"):
            dims = weights[node.input[1]]
            per_output = math.prod(dims[1:]) if node.op_type == "Conv" else dims[0]
            total += math.prod(shapes[node.output[0]]) * per_output
    return total
