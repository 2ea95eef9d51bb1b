"""Makes a finished run the default model: python scripts/ship_model.py RUN/best.pt

It writes the checkpoint that `mclnn-train --from default` reads, and exports the ONNX file from
that same checkpoint, so that the two agree. Smaller number formats keep the checkpoint to a third.
"""

import sys
from pathlib import Path

import torch

from mclnn.export.cli import main as export
from mclnn.model.training.checkpoint import SHIPPED, Checkpoint

checkpoint = Checkpoint.load(Path(sys.argv[1]))
checkpoint.network.half()
checkpoint.known["embeddings"] = checkpoint.known["embeddings"].to(torch.float8_e4m3fn)
checkpoint.save(SHIPPED)
sys.exit(export([str(SHIPPED), "-o", str(SHIPPED.with_suffix(".onnx"))]))
