"""A model's graph at one fixed size, as a captured CUDA graph needs it."""

import onnx

from .graph import Builder, float_value, proto_of
from .modelfile import NEXT, Model

STORED = "stored_"  # a state x of every row is read from `stored_x`, and written to `next_stored_x`


def fixed_graph(model: Model, rows: int, lanes: int, strides: int) -> onnx.ModelProto:
    """A graph that keeps the states of `rows` sources, and steps any `lanes` of them by `strides`.

    A step is one copy in and one copy out. The input `step` is flat, and holds in turn:

    - [lanes] the stored row that each lane begins from;
    - [rows] where each row's next state comes from: a stored row, or `rows` + a lane;
    - [lanes, frames, frame_size] the new frames.

    The output `result` is [lanes, strides, labels + features]: the scores, then the embedding.
    """
    description, whole = model.description, proto_of(model)
    frames, size = strides * description.stride_frames, description.frame_size
    proto = onnx.ModelProto(ir_version=whole.ir_version, opset_import=whole.opset_import)
    graph = proto.graph
    graph.name = whole.graph.name
    builder = Builder(graph, "fixed_")
    op = builder.op

    graph.input.append(float_value("step", [lanes + rows + lanes * frames * size]))
    reads, writes = (
        op("Cast", builder.slice("step", 0, start, end), to=onnx.TensorProto.INT64)
        for start, end in ((0, lanes), (lanes, lanes + rows))
    )
    op("Reshape", builder.slice("step", 0, lanes + rows), [lanes, frames, size], name="mel")
    for state, shape in model.state_shapes.items():
        graph.input.append(float_value(STORED + state, [rows, *shape]))
        op("Gather", STORED + state, reads, name=state)
    graph.node.extend(whole.graph.node)
    graph.initializer.extend(whole.graph.initializer)
    op("Concat", "scores", "embedding", axis=2, name="result")
    width = len(description.labels) + model.embedding_size
    graph.output.append(float_value("result", [lanes, strides, width]))
    for state, shape in model.state_shapes.items():
        old_and_new = builder.concat([STORED + state, NEXT + state], 0)
        name = op("Gather", old_and_new, writes, name=NEXT + STORED + state)
        graph.output.append(float_value(name, [rows, *shape]))
    return proto
