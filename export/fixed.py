"""A model's graph at one fixed size, with rest and reset inside it, as a CUDA graph needs it."""

import onnx

from .graph import Builder, float_value, proto_of
from .modelfile import NEXT, Model

FLAGS = 2  # each source's row of `step` begins with "takes part" and "is reset"


def fixed_graph(model: Model, sources: int, strides: int) -> onnx.ModelProto:
    """One input, `step`, holds the flags and the frames; one output, `result`, holds the scores
    and then the embedding. So a step is one copy in and one copy out.

    Each state x is read from `stored_x` and written to `next_stored_x`.
    """
    description, whole = model.description, proto_of(model)
    old = whole.graph
    frames, mels = strides * description.stride_frames, description.front_end.mels
    proto = onnx.ModelProto(ir_version=whole.ir_version, opset_import=whole.opset_import)
    graph = proto.graph
    graph.name = old.name
    builder = Builder(graph, "fixed_")
    op = builder.op

    def flag(column: int, shape: tuple[int, ...]) -> str:
        values = builder.slice("step", 1, column, column + 1)
        return op("Greater", op("Reshape", values, [sources] + [1] * len(shape)), 0.5)

    graph.input.append(float_value("step", [sources, FLAGS + frames * mels]))
    op("Reshape", builder.slice("step", 1, FLAGS), [sources, frames, mels], name="mel")
    for state, shape in model.state_shapes.items():
        graph.input.append(float_value(f"stored_{state}", [sources, *shape]))
        op("Where", flag(1, shape), 0.0, f"stored_{state}", name=state)
    graph.node.extend(old.node)
    graph.initializer.extend(old.initializer)
    op("Concat", "scores", "embedding", axis=2, name="result")
    width = len(description.labels) + model.embedding_size
    graph.output.append(float_value("result", [sources, strides, width]))
    for state, shape in model.state_shapes.items():
        name = op("Where", flag(0, shape), NEXT + state, state, name=f"{NEXT}stored_{state}")
        graph.output.append(float_value(name, [sources, *shape]))
    return proto
