# What scripts/listen, scripts/test and .ci/run share. They set $root, and source this file.
# It speaks on standard error only, because standard output carries the listener's results.
venv=$root/.venv
export ORT_DISABLE_TELEMETRY=1

say() { printf '%s\n' "$*" >&2; }

# ONNX Runtime has wheels for these versions of Python only, and none for free-threaded builds.
pythons=(3.14 3.13 3.12 3.11)
no_wheels="ONNX Runtime has no wheels for 32-bit systems (such as 32-bit Raspberry Pi OS), for Alpine or
other systems with musl, for the BSDs, or for Python 3.15 and free-threaded builds."

# suits PYTHON [MODULE]: whether that Python runs, has wheels, and can find the module.
suits() {
    "$1" -c '
import importlib.util, sys
*versions, module = sys.argv[1:]
has_wheels = "%d.%d" % sys.version_info[:2] in versions and sys.maxsize > 2**32
sys.exit(not has_wheels or "t" in sys.abiflags or not importlib.util.find_spec(module))
' "${pythons[@]}" "${2:-sys}" 2>/dev/null
}

make_environment() {
    suits "$venv/bin/python" pip && return
    local python
    for python in python3 "${pythons[@]/#/python}" ""; do
        suits "$python" && break
    done
    if [[ -z $python ]]; then
        say "mclnn needs a 64-bit Python 3.11 to 3.14. Install one (uv python install 3.14 does so),"
        say "and run this again. $no_wheels"
        exit 1
    fi
    suits "$python" ensurepip ||
        install_system "$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')" ||
        exit 1
    say "Making a Python environment in $venv"
    if suits "$venv/bin/python"; then # it lacks only pip, as after an upgrade of the system's Python
        rm -f "$venv"/installed-*
        "$python" -m venv "$venv" >&2
    else
        "$python" -m venv --clear "$venv" >&2
    fi
}

pip_in_venv() { (cd "$root" && "$venv/bin/python" -m pip --quiet --disable-pip-version-check "$@") >&2; }

# is_installed EXTRAS: whether they were installed since pyproject.toml last changed.
is_installed() { cmp -s "$root/pyproject.toml" "$venv/installed-$1"; }

# install_python EXTRAS [PIP OPTION...]: installs the checkout with them, unless that is done.
install_python() {
    make_environment
    is_installed "$1" && return
    say "Installing mclnn[$1]; the first time takes a few minutes"
    if ! pip_in_venv install -e ".[$1]" "${@:2}"; then
        say "mclnn could not be installed; pip's reason is above. $no_wheels"
        return 1
    fi
    cp "$root/pyproject.toml" "$venv/installed-$1"
}

# install_system PACKAGE...: installs the missing Debian packages, or prints how to.
install_system() {
    if ! command -v apt-get >/dev/null; then
        say "Where they are missing, install your system's counterparts of: $*"
        return 1
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo -n)
    if "${as_root[@]}" true 2>/dev/null; then
        say "Installing ${missing[*]}"
        "${as_root[@]}" apt-get update -qq >/dev/null || true
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq --no-install-recommends "${missing[@]}" </dev/null >/dev/null && return
    fi
    say "Some system packages are missing. Run: sudo apt-get install ${missing[*]}"
    return 1
}

# CUDA's libraries are a download of gigabytes, so they are installed only for a card and a driver
# that suit ONNX Runtime's wheel. Where those do not, the listener says why.
install_cuda_if_usable() {
    command -v nvidia-smi >/dev/null || return 0
    if [[ $(uname -sm) == "Linux aarch64" ]]; then
        install_cuda_on_arm
    elif "$venv/bin/python" -m mclnn.export.gpu >/dev/null 2>&1; then
        install_python cuda
    fi
}

# ARM gets ONNX Runtime's CPU build by default. The GPU build has the same folder, so it must take
# that one's place, and again whenever pip has put the CPU build back.
install_cuda_on_arm() {
    compgen -G "$venv/lib/*/site-packages/onnxruntime-[0-9]*" >/dev/null || return 0
    "$venv/bin/python" -m mclnn.export.gpu --card-only >/dev/null 2>&1 || return 0
    pip_in_venv uninstall --yes onnxruntime onnxruntime-gpu
    pip_in_venv install 'onnxruntime-gpu[cuda,cudnn]>=1.32' || pip_in_venv install onnxruntime
}

# The programs that the tests drive. None of this needs the Python environment but its folder.
install_test_programs() {
    install_system libportaudio2 pulseaudio pulseaudio-utils libasound2-plugins mosquitto tmux \
        openssl gcc binutils systemd chromium firefox-esr ||
        say "The tests that need them will be skipped."
    if ! PATH=$PATH:$venv/tools/bin hash mediamtx ntfy geckodriver 2>/dev/null; then
        local create=(micromamba create --quiet --yes -p "$venv/tools" -c conda-forge
            mediamtx ntfy geckodriver)
        { command -v micromamba >/dev/null && "${create[@]}" >&2; } ||
            say "Some tests need MediaMTX, ntfy and geckodriver. Put them on the PATH, or run: ${create[*]}"
    fi
}

install_test_tools() {
    make_environment
    install_test_programs &
    local programs=$!
    install_python dev --no-compile # most of it is never imported
    install_cuda_if_usable
    wait "$programs"
}
