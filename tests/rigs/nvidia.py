"""A stand-in for NVIDIA's driver library. It describes a card, and can compute nothing."""

import subprocess

from . import needs

SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
static int setting(const char *name) { return atoi(getenv(name)); }
int cuInit(unsigned flags) { return setting("STUB_STATUS"); }
int cuDriverGetVersion(int *version) { *version = setting("STUB_CUDA"); return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, "Stub Card");
    return 0;
}
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    if (attribute != 75 && attribute != 76) return 1;
    *value = attribute == 75 ? setting("STUB_CAPABILITY") / 10 : setting("STUB_CAPABILITY") % 10;
    return 0;
}
"""


def build_driver(folder):
    """The path of the library, which has the real one's name."""
    library = folder / "libcuda.so.1"
    command = [needs.program("cc"), "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return library


def describing(status=0, cuda=99_000, capability=90):
    """The environment variables that say what the library answers. CUDA 12.4 is 12040."""
    return {"STUB_STATUS": str(status), "STUB_CUDA": str(cuda), "STUB_CAPABILITY": str(capability)}
