"""Stand-ins for CUDA's libraries, over which ONNX Runtime's real CUDA provider runs with no GPU.

They allocate and copy in the host's memory, and count what is captured. No kernel computes
anything, so they test where nodes are placed and that a graph can be captured, but no scores.
"""

import ctypes
import mmap
import re
import subprocess
from pathlib import Path

from mclnn.export.runtime import ort

from . import needs, nvidia

PROVIDER = Path(ort.__file__).parent / "capi" / "libonnxruntime_providers_cuda.so"

RUNTIME = r"""
#include <stdlib.h>
#include <string.h>
/* The test reads these. A GPU refuses to wait or to allocate while it captures. */
int captures, launches, refused_calls, capturing;
static int allocate(void **memory, size_t size) {
    refused_calls += capturing;
    return posix_memalign(memory, 256, size ? size : 1);
}
static int handle(void **out) { *out = calloc(1, 8); return 0; }
static int copy(void *to, void *from, size_t size) { memmove(to, from, size); return 0; }

int cudaMalloc(void **memory, size_t size) { return allocate(memory, size); }
int cudaMallocHost(void **memory, size_t size) { return allocate(memory, size); }
int cudaHostAlloc(void **memory, size_t size) { return allocate(memory, size); }
int cudaMemcpy(void *to, void *from, size_t size) {
    refused_calls += capturing;
    return copy(to, from, size);
}
int cudaMemcpyAsync(void *to, void *from, size_t size, int direction) {
    /* A captured copy from the host is replayed later, from memory that may be gone by then. */
    refused_calls += capturing && direction != 3;
    return copy(to, from, size);
}
int cudaStreamSynchronize(void) { refused_calls += capturing; return 0; }
int cudaDeviceSynchronize(void) { refused_calls += capturing; return 0; }
int cudaGetDeviceCount(int *count) { *count = 1; return 0; }
int cudaGetDevice(int *device) { *device = 0; return 0; }
int cudaRuntimeGetVersion(int *version) { *version = 13000; return 0; }
int cudaDriverGetVersion(int *version) { *version = 13000; return 0; }
int cudaMemGetInfo(size_t *spare, size_t *total) { *spare = *total = 1L << 34; return 0; }
int cudaGetDeviceProperties(int *properties) {
    for (int n = 72; n < 100; n++) properties[n] = 1024; /* past the name: sizes and limits */
    properties[77] = 32; /* the warp's size */
    properties[90] = 9, properties[91] = 0; /* the compute capability */
    return 0;
}
int cudaStreamCreate(void **stream) { return handle(stream); }
int cudaStreamCreateWithFlags(void **stream) { return handle(stream); }
int cudaEventCreateWithFlags(void **event) { return handle(event); }
int cudaStreamBeginCapture(void) { capturing = 1; return 0; }
int cudaStreamIsCapturing(void *stream, int *status) { *status = capturing; return 0; }
int cudaStreamEndCapture(void *stream, void **graph) {
    capturing = 0, captures++;
    return handle(graph);
}
int cudaGraphInstantiate(void **executable) { return handle(executable); }
int cudaGraphLaunch(void) { launches++; return 0; }
const char *cudaGetErrorString(void) { return "a stand-in's error"; }
"""

CUDNN = r"""
#include <stdlib.h>
#include <string.h>
static int handle(void **out) { *out = calloc(1, 8); return 0; }
size_t cudnnGetVersion(void) { return 91500; }
int cudnnCreate(void **out) { return handle(out); }
int cudnnBackendCreateDescriptor(int kind, void **out) { return handle(out); }
/* Every question about a convolution's plans finds one plan, and every size is zero. */
int cudnnBackendGetAttribute(void *of, int name, int kind, long most, long *count, void *out) {
    enum { INT64 = 3, INT32 = 23, HEURISTIC_RESULTS = 202, ENGINE = 300 };
    if (count) *count = name == HEURISTIC_RESULTS || name == ENGINE;
    if (kind == INT64 || kind == INT32) memset(out, 0, most * (kind == INT64 ? 8 : 4));
    return 0;
}
int cudnnGetReductionWorkspaceSize(void *a, void *b, void *c, void *d, size_t *size) {
    return *size = 0;
}
int cudnnGetReductionIndicesSize(void *a, void *b, void *c, void *d, size_t *size) {
    return *size = 0;
}
const char *cudnnGetErrorString(void) { return "a stand-in's error"; }
"""


def build(folder):
    """Writes each library that the provider loads, with every function that it may call there."""
    listing = subprocess.check_output([needs.program("nm"), "-Du", PROVIDER], text=True)
    needed = subprocess.check_output([needs.program("readelf"), "-d", PROVIDER], text=True)
    for library in re.findall(r"\[(libcu[a-zA-Z]+\.so\.\d+)\]", needed):
        if library == "libcuda.so.1":
            _compile(folder / library, nvidia.SOURCE, re.findall(r" (cu[A-Z]\w+)$", listing, re.M))
        else:
            source = RUNTIME if library.startswith("libcudart") else ""
            _compile(folder / library, source, re.findall(rf"(\w+)@{library}", listing))
    # cuDNN is loaded only when it is needed, so its functions are named as plain strings.
    with PROVIDER.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        names = {name.decode() for name in re.findall(rb"cudnn[A-Z]\w+(?=\0)", content)}
    _compile(folder / "libcudnn.so.9", CUDNN, names)


def _compile(library, source, functions):
    """Those of `functions` that `source` lacks do nothing, and succeed."""
    source += "".join(
        f"int {name}() {{ return 0; }}\n" for name in functions if f"{name}(" not in source
    )
    options = ["-shared", "-fPIC", "-w", f"-Wl,--default-symver,-soname,{library.name}"]
    command = [needs.program("cc"), *options, "-x", "c", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)


def counts():
    """What the stand-ins have seen, in a process that runs over them."""
    runtime = ctypes.CDLL(f"libcudart.so.{ort.cuda_version.split('.')[0]}")
    names = ("captures", "launches", "refused_calls")
    return {name: ctypes.c_int.in_dll(runtime, name).value for name in names}
