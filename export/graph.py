"""A small builder for ONNX graphs that keep their past as explicit state."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .modelfile import FORMAT_VERSION, METADATA_KEY, NEXT, Description, Model
from .runtime import open_session

OPSET, IR_VERSION = 18, 10
CHANNEL_BLOCK = 16
END = np.iinfo(np.int64).max

Operand = str | float | Sequence[int] | np.ndarray


def float_value(name: str, shape: Sequence[int | str]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, list(shape))


def in_blocks(channels: int) -> int:
    """Rounds up to where ONNX Runtime's fast convolutions apply."""
    return math.ceil(channels / CHANNEL_BLOCK) * CHANNEL_BLOCK


class Builder:
    """Appends to `graph`. The names that it makes up begin with `prefix`."""

    def __init__(self, graph: onnx.GraphProto, prefix: str = "") -> None:
        self.graph, self.prefix = graph, prefix
        self.states: dict[str, list[int]] = {}

    def constant(self, value: Operand, name: str = "") -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        name = name or f"{self.prefix}c{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def op(self, kind: str, *inputs: Operand, name: str = "", **attributes: Any) -> str:
        """Adds one operator, and gives its output's name. Inputs that are no names are stored."""
        name = name or f"{self.prefix}{kind.lower()}{len(self.graph.node)}"
        operands = [self.constant(value) for value in inputs]
        self.graph.node.append(helper.make_node(kind, operands, [name], name, **attributes))
        return name

    def slice(
        self, value: str, axis: int, start: int, end: int = END, step: int = 1, name: str = ""
    ) -> str:
        return self.op("Slice", value, [start], [end], [axis], [step], name=name)

    def concat(self, values: Sequence[str], axis: int) -> str:
        return self.op("Concat", *values, axis=axis) if len(values) > 1 else values[0]

    def after_past(self, frames: str, state: str, shape: list[int], axis: int) -> str:
        """`frames` behind the earlier ones in `state`, which has `shape` for each source.

        This is the only reader of a state, which lets an engine write the next one over it.
        """
        count = shape[axis - 1]
        if count == 0:
            return frames
        self.states[state] = shape
        joined = self.concat([state, frames], axis)
        self.slice(joined, axis, -count, name=NEXT + state)
        return joined

    def ramp(self, value: str, ends: tuple[float, float], name: str = "") -> str:
        """0 at the first end, 1 at the second, and a straight line between them."""
        slope = 1 / (ends[1] - ends[0])
        return self.op("HardSigmoid", value, alpha=slope, beta=-ends[0] * slope, name=name)

    def widened(self, scores: str, count: int) -> str:
        """[sources, strides, labels] with `count` more labels, which score 0."""
        return self.op("Pad", scores, [0, 0, 0, 0, 0, count]) if count else scores

    def declare_states(self) -> None:
        """Makes each state an input of the graph, and its next value an output."""
        for state, shape in self.states.items():
            self.graph.input.append(float_value(state, ["sources", *shape]))
            self.graph.output.append(float_value(NEXT + state, ["sources", *shape]))


def empty_model() -> onnx.ModelProto:
    return helper.make_model(
        helper.make_graph([], "mclnn", [], []),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="mclnn",
    )


def proto_of(model: Model) -> onnx.ModelProto:
    """A copy of its graph, to edit."""
    return onnx.load_model_from_string(model.content)


def model_from(proto: onnx.ModelProto, name: str, description: Description) -> Model:
    """The file of this graph, in the newest version, which lists the facts of every label."""
    facts = {label: description.about(label) for label in description.labels}
    frame_size = proto.graph.input[0].type.tensor_type.shape.dim[-1].dim_value
    takes_spectrum = frame_size > description.front_end.mels
    changes = {"version": FORMAT_VERSION, "facts": facts, "takes_spectrum": takes_spectrum}
    changed = description.model_copy(update=changes)
    text = changed.model_dump_json(exclude={"roles": {"alerts"}})
    helper.set_model_props(proto, {METADATA_KEY: text})
    description = Description.model_validate_json(text)
    content = proto.SerializeToString()
    return Model(name, description, content, open_session(content))
