# Set-up shared by the scripts. Source it with ROOT set to the checkout.

VENV=$ROOT/.venv
# Without cached bytecode, every process that the tests start would compile its libraries again.
unset PYTHONDONTWRITEBYTECODE

say() { printf '%s\n' "$*" >&2; }
fail() { say "Error: $*"; exit 1; }
has() { (PATH=$PATH:/usr/sbin:/usr/local/sbin:/opt/homebrew/sbin; command -v "$1" >/dev/null); }

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"
    elif has sudo; then sudo "$@"
    else fail "this needs root, and there is no sudo. Run it as root, then try again: $*"
    fi
}

apt_install() {
    as_root apt-get update -qq >&2 || say "Some package lists could not be updated; trying with the others."
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# Arguments: what it is for people, then its package for apt, dnf and Homebrew.
system_install() {
    say "$1 is missing. Installing it with the system's package manager."
    if has apt-get; then apt_install "$2"
    elif has dnf; then as_root dnf install -y -q "$3" >&2
    elif has brew; then brew install "$4" >&2
    else fail "found none of apt-get, dnf and brew. Install $1, then try again."
    fi
}

find_python() {
    for candidate in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "Quadwatch needs Python 3.11 or later. Put it on the PATH, or name it in PYTHON."
}

need_venv() {
    "$VENV/bin/python" -c 'import pip' 2>/dev/null && return
    python=$(find_python)
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
        system_install "Python's venv module" "python$version-venv" "python$version" "python@$version"
    fi
    say "Making a virtual environment in $VENV."
    rm -f "$VENV"/installed-*
    "$python" -m venv "$VENV"
}

# Installs the checkout with the given extras, at the locked versions, unless that has been done already.
need_project() {
    need_venv
    stamp=$VENV/installed-${1:-base}
    wanted=$({ echo "$ROOT"; cat "$ROOT/pyproject.toml" "$ROOT/requirements.lock"; } | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        say "Installing Quadwatch and its libraries. The first time takes a minute or two."
        (cd "$ROOT" && "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
            --constraint requirements.lock --editable ".${1:+[$1]}" >&2)
        echo "$wanted" >"$stamp"
    fi
    PATH=$VENV/bin:$PATH
    need_openmp
}

need_openmp() {
    "$VENV/bin/python" - 2>/dev/null <<'PYTHON' || system_install "OpenMP, which LightGBM needs," libgomp1 libgomp libomp
import ctypes, importlib.util, pathlib

for library in pathlib.Path(importlib.util.find_spec("lightgbm").origin).parent.rglob("lib_lightgbm.*"):
    ctypes.CDLL(str(library))
PYTHON
}

need_test_programs() {
    has mosquitto || system_install "Mosquitto, the broker that the tests start," mosquitto mosquitto mosquitto
}
