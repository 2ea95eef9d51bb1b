"""Asks NVIDIA's driver whether ONNX Runtime could use this machine's GPU.

It needs none of CUDA's libraries, which take gigabytes to download and seconds to load. So
`python -m mclnn.export.gpu` can be run before they are installed: it exits with 0 if they would be
of use, and otherwise prints the cause and exits with 1. With `--card-only`, it answers for a GPU
build of ONNX Runtime that is not installed yet.
"""

import ctypes
import sys
from pathlib import Path
from typing import Any, NamedTuple

from ..model.common.errors import MclnnError, run_command
from .runtime import CUDA, ort

DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
PCI_DEVICES = Path("/sys/bus/pci/devices")
NVIDIA_VENDOR, DISPLAY_CLASS = "0x10de", "0x03"

# From the driver's header, cuda.h.
ERROR_STUB_LIBRARY, ERROR_NO_DEVICE = 34, 100
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76


class NoGpuError(MclnnError):
    """This machine has no NVIDIA GPU, so running on the CPU is nothing to warn about."""


class CudaRequirements(NamedTuple):
    """What one major version of CUDA asks of a machine."""

    driver: int  # the first release of the driver that runs it
    capability: tuple[int, int]  # the lowest compute capability
    family: str  # the oldest cards that have that capability


NEEDS = {
    12: CudaRequirements(525, (5, 0), "Maxwell"),
    13: CudaRequirements(580, (7, 5), "Turing (GTX 16, RTX 20, T4)"),
}


class Gpu(NamedTuple):
    """The first card that the driver shows, which is the one that ONNX Runtime takes."""

    name: str
    capability: tuple[int, int]
    driver_cuda: tuple[int, int]  # the newest version of CUDA that the driver runs


def usable_gpu() -> Gpu:
    """The GPU, or an error that names what is wrong with the card, its driver or the wheel."""
    gpu = _ask_driver()
    if CUDA not in ort.get_available_providers():
        raise MclnnError(
            "this build of ONNX Runtime has no CUDA; uninstall onnxruntime, and then install "
            "onnxruntime-gpu[cuda,cudnn] (Linux or Windows x64)"
        )
    return _suited(gpu, int((getattr(ort, "cuda_version", "") or "0").split(".")[0]))


def _suited(gpu: Gpu, wanted: int) -> Gpu:
    """`gpu`, if it and its driver run the `wanted` major version of CUDA."""
    needs = NEEDS.get(wanted)
    # The card comes first, because a newer driver would not help one that is too old.
    if needs and gpu.capability < needs.capability:
        raise MclnnError(
            f"the {gpu.name} (compute capability {_dotted(gpu.capability)}) is too old for CUDA "
            f"{wanted}; it takes a {needs.family} card or later"
        )
    if gpu.driver_cuda[0] < wanted:
        release = f" to release {needs.driver} or later" if needs else ""
        raise MclnnError(
            f"the NVIDIA driver runs CUDA up to {_dotted(gpu.driver_cuda)}, and ONNX Runtime needs "
            f"CUDA {wanted}; upgrade the driver{release}"
        )
    return gpu


def _dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"


def _ask_driver() -> Gpu:
    try:
        driver = ctypes.CDLL(DRIVER_LIBRARY)
    except OSError as error:
        raise _no_driver() from error

    def call(function: str, *arguments: Any) -> None:
        status = getattr(driver, function)(*arguments)
        if status == ERROR_STUB_LIBRARY:  # the toolkit's placeholder, which is only for linking
            raise _no_driver()
        if status == ERROR_NO_DEVICE:
            raise NoGpuError("the NVIDIA driver finds no GPU")
        if status:
            raise MclnnError(
                f"the NVIDIA driver does not start (error {status} from {function}); "
                "see what nvidia-smi says, and reboot if the driver was just upgraded"
            )

    version, device, major, minor = (ctypes.c_int() for _ in range(4))
    name = ctypes.create_string_buffer(256)
    call("cuInit", 0)
    call("cuDriverGetVersion", ctypes.byref(version))  # 12040 stands for 12.4
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDeviceGetName", name, len(name), device)
    call("cuDeviceGetAttribute", ctypes.byref(major), CAPABILITY_MAJOR, device)
    call("cuDeviceGetAttribute", ctypes.byref(minor), CAPABILITY_MINOR, device)
    return Gpu(
        name.value.decode(errors="replace"),
        (major.value, minor.value),
        (version.value // 1000, version.value % 1000 // 10),
    )


def _no_driver() -> MclnnError:
    """Without a driver, only Linux's list of PCI devices tells whether there is a card."""
    for device in PCI_DEVICES.glob("*"):
        vendor, kind = ((device / name).read_text().strip() for name in ("vendor", "class"))
        if vendor == NVIDIA_VENDOR and kind.startswith(DISPLAY_CLASS):
            return MclnnError(
                "there is an NVIDIA card but no driver; install NVIDIA's driver, or in a "
                "container, pass the GPU in"
            )
    return NoGpuError("there is no NVIDIA driver; install one if there is a GPU")


def _print_card() -> None:
    gpu = _suited(_ask_driver(), max(NEEDS)) if "--card-only" in sys.argv else usable_gpu()
    print(gpu.name)


if __name__ == "__main__":
    raise SystemExit(run_command("mclnn", _print_card))
