"""ONNX Runtime sessions that run where they were asked to, and say nothing unasked."""

import contextlib
import ctypes
import io
import os
import re
import sys

import onnxruntime as ort

from ..model.common.errors import MclnnError

__all__ = ["CUDA", "load_cuda_libraries", "open_session", "ort"]

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC", "enable_cuda_graph": "1"}
# This one turns slices into a Split of unequal sizes, which copies those from the host in each run.
# A captured graph would replay that copy from memory that has been freed.
UNSAFE_OPTIMIZERS = ["GatherSliceToSplitFusion"]
EXTERNAL_FOLDER = "session.model_external_initializers_file_folder_path"
FATAL_ONLY = 4


def open_session(content: bytes, device: str = "cpu") -> ort.InferenceSession:
    """A session for the ONNX file `content`, all of it on `device`: "cpu" or "cuda"."""
    ort.set_default_logger_severity(FATAL_ONLY)
    options = ort.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    options.intra_op_num_threads = 1  # idle workers would spin
    # In the file's order, each state is saved while it is still in the cache.
    options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
    # A model is one file, and may not pull other files in as its weights.
    options.add_session_config_entry(EXTERNAL_FOLDER, os.devnull)
    if device == "cuda":
        return _cuda_session(content, options)
    try:
        session = ort.InferenceSession(content, options, [CPU], enable_fallback=0)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise MclnnError(f"the model cannot be run: {error}") from error
    # Loading makes and frees copies of the weights. glibc keeps that memory until it is told.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
    return session


def _cuda_session(content: bytes, options: ort.SessionOptions) -> ort.InferenceSession:
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session = ort.InferenceSession(
        content,
        options,
        [(CUDA, CUDA_OPTIONS)],
        enable_fallback=0,
        disabled_optimizers=UNSAFE_OPTIMIZERS,
    )
    if CUDA not in session.get_providers():
        raise RuntimeError("its provider did not load")
    return session


def load_cuda_libraries() -> list[str]:
    """Loads those that are installed, and gives the names of the others."""
    with contextlib.redirect_stdout(io.StringIO()) as said:  # standard output carries results only
        ort.preload_dlls()
    return re.findall(r"^Failed to load (\S+): ", said.getvalue(), re.MULTILINE)
