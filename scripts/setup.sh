# What scripts/listen, scripts/test and .ci/run share. They set $root, and source this file.
# It speaks on standard error only, because standard output carries the listener's results.
venv=$root/.venv
export ORT_DISABLE_TELEMETRY=1

say() { printf '%s\n' "$*" >&2; }

make_environment() {
    [[ -x $venv/bin/pip ]] && return
    local python
    for python in python3 python3.{14,13,12,11} ""; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    [[ -n $python ]] || { say "mclnn needs Python 3.11 or later; install it first."; exit 1; }
    "$python" -c 'import ensurepip' 2>/dev/null ||
        install_system "$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')" ||
        exit 1
    say "Making a Python environment in $venv"
    "$python" -m venv "$venv" >&2
}

# install_python EXTRAS: installs the checkout with them, again whenever pyproject.toml changes.
install_python() {
    local stamp=$venv/installed-$1
    cmp -s "$root/pyproject.toml" "$stamp" && return
    make_environment
    say "Installing mclnn[$1]; the first time takes a few minutes"
    (cd "$root" && "$venv/bin/pip" install --quiet --disable-pip-version-check -e ".[$1]") >&2 ||
        return
    cp "$root/pyproject.toml" "$stamp"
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
    command -v nvidia-smi >/dev/null && "$venv/bin/python" -m mclnn.export.gpu >/dev/null 2>&1 ||
        return 0
    install_python cuda
}

install_test_tools() {
    install_python dev
    install_cuda_if_usable
    install_system libportaudio2 pulseaudio pulseaudio-utils libasound2-plugins mosquitto tmux \
        openssl gcc chromium || say "The tests that need them will be skipped."
    if ! PATH=$PATH:$venv/tools/bin hash mediamtx ntfy 2>/dev/null; then
        local create=(micromamba create --quiet --yes -p "$venv/tools" -c conda-forge mediamtx ntfy)
        { command -v micromamba >/dev/null && "${create[@]}" >&2; } ||
            say "Some tests need MediaMTX and ntfy. Put them on the PATH, or run: ${create[*]}"
    fi
}
