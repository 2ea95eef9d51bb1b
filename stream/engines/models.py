"""What `--model` takes: an ONNX file, or the JSON file of mclnn-search."""

from typing import TYPE_CHECKING, TypeAlias

from ...export.modelfile import Model, load_model, model_path
from ...model.common.errors import require

if TYPE_CHECKING:
    from .analytical import FeatureModel

AnyModel: TypeAlias = "Model | FeatureModel"


def open_model(name: str) -> AnyModel:
    path = model_path(name)
    if path.suffix.lower() != ".json":
        return load_model(name)
    require("features", "a model from mclnn-search")
    from .analytical import FeatureModel

    return FeatureModel(path)
