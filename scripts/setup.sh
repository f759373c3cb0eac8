# Sourced by the scripts beside it, in the project's root: gets the tools that are missing and builds.

tools=$PWD/.tools
own_python=$(command -v python3 || true) # it may have PyTorch, CuPy and JAX, which the one in $tools has not
PATH=$tools/bin:$PATH
if ! command -v nvcc >/dev/null; then
    PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin
fi

# system_install DEBIAN_NAME FEDORA_NAME
system_install() {
    echo "Installing the system package $1."
    local as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    if command -v apt-get >/dev/null; then
        $as_root apt-get update -qq && $as_root apt-get install -y -qq "$1"
    elif command -v dnf >/dev/null; then
        $as_root dnf install -y -q "$2"
    else
        echo "There is no apt-get or dnf here: install $1 and run this again." >&2
        return 1
    fi
}

# python_install REQUIREMENT...
python_install() {
    echo "Installing $* into $tools."
    python3 -c 'import ensurepip' 2>/dev/null || system_install python3-venv python3
    [ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
    "$tools/bin/pip" install -q --disable-pip-version-check --upgrade "$@"
    hash -r
}

# has_version PROGRAM LEAST
has_version() {
    command -v "$1" >/dev/null && printf '%s\n' "$2" "$("$1" --version)" | sort -CV
}

get_build_tools() {
    command -v cc >/dev/null || system_install build-essential gcc-c++
    has_version meson 1.5 || python_install 'meson>=1.5'
    has_version ninja 1.10 || python_install 'ninja>=1.10'
}

get_cmocka() {
    command -v pkg-config >/dev/null || system_install pkg-config pkgconf-pkg-config
    pkg-config --atleast-version=1.1.5 cmocka || system_install libcmocka-dev libcmocka-devel
}

# Sets $python to an interpreter that can build and test the Python package, or to nothing.
get_python() {
    python=$own_python
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
        echo "There is no Python 3.10 or later: leaving out the Python package."
        python=
        return
    fi
    local needs='import hypothesis, numpy, pytest; assert numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.0"'
    if ! "$python" -c "$needs" 2>/dev/null; then
        python=$tools/bin/python3
        "$python" -c "$needs" 2>/dev/null || python_install hypothesis 'numpy>=2.1' pytest
    fi
    [ -f "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] ||
        system_install python3-dev python3-devel
}

# configure [MESON_OPTION...]: options that were set before stay as they are.
configure() {
    command -v nvcc >/dev/null || echo "No CUDA toolkit (nvcc) was found: building the CPU backend alone."
    [ -f build/build.ninja ] && [ $# = 0 ] || meson setup --reconfigure build "$@"
}
