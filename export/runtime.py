"""ONNX Runtime sessions that run where they were asked to, and say nothing unasked."""

import contextlib
import ctypes
import io
import os
import sys

import onnxruntime as ort

from ..model.common.errors import MclnnError

__all__ = ["open_session", "ort", "prepare_cuda"]

CUDA = "CUDAExecutionProvider"
CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC", "enable_cuda_graph": "1"}
EXTERNAL_FOLDER = "session.model_external_initializers_file_folder_path"
FATAL_ONLY = 4


def open_session(content: bytes, device: str = "cpu") -> ort.InferenceSession:
    ort.set_default_logger_severity(FATAL_ONLY)
    options = ort.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    options.intra_op_num_threads = 1  # idle workers would spin
    # A model is one file, and may not pull other files in as its weights.
    options.add_session_config_entry(EXTERNAL_FOLDER, os.devnull)
    provider = (CUDA, CUDA_OPTIONS) if device == "cuda" else "CPUExecutionProvider"
    if device == "cuda":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        session = ort.InferenceSession(content, options, providers=[provider], enable_fallback=0)
    except Exception as error:  # its errors share no base class
        if device == "cuda":
            raise _missing_libraries(error) from error
        raise MclnnError(f"the model cannot be run: {error}") from error
    if device == "cuda" and CUDA not in session.get_providers():
        raise _missing_libraries("its provider did not load")
    return session


def _missing_libraries(cause: object) -> MclnnError:
    return MclnnError(
        f"CUDA does not start ({cause}); install its libraries with pip install '.[cuda]'"
    )


def prepare_cuda() -> None:
    """Loads CUDA's libraries, or says why they would be of no use."""
    if CUDA not in ort.get_available_providers():
        raise MclnnError(
            "this build of ONNX Runtime has no CUDA; uninstall onnxruntime and install "
            "onnxruntime-gpu (Linux x86-64 or Windows x64)"
        )
    # Asking the driver first spares a machine with no GPU from loading a gigabyte of libraries.
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        raise MclnnError("there is no NVIDIA driver; install one if there is a GPU") from error
    if status := driver.cuInit(0):
        raise MclnnError(f"the NVIDIA driver finds no usable GPU (error {status}); see nvidia-smi")
    with contextlib.redirect_stdout(io.StringIO()):  # standard output carries results only
        ort.preload_dlls()
