#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
umask 022
source_directory="$(cd "$(dirname "$0")" && pwd)"
prefix="$(dirname "$source_directory")/python"

if ! python3 -c "import ctypes, ensurepip; ctypes.CDLL('libseccomp.so.2')" 2>/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    apt-get install -y --no-install-recommends python3 python3-venv libseccomp2
fi

# Gradescope's harness depends on the system's Python, so that one is left unchanged. It only runs
# the installer, which puts conda-forge's Python 3.15 where the worker's user can read it.
installer="$(mktemp -d)"
trap 'rm -rf "$installer"' EXIT
python3 -m venv "$installer"
"$installer/bin/python" -m pip install --no-cache-dir --only-binary :all: py-rattler==0.30.2
RATTLER_CACHE_DIR="$installer/cache" "$installer/bin/python" - "$prefix" <<'PYTHON'
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def install_python(prefix):
    specs = ["python 3.15.*", "python_abi * *_cp315", "pip"]
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)

asyncio.run(install_python(sys.argv[1]))
os._exit(0)  # rattler's threads sometimes abort the interpreter while it shuts down
PYTHON

"$prefix/bin/python" -m pip install --no-cache-dir --only-binary :all: -r "$source_directory/requirements.txt"
"$prefix/bin/python" -m compileall -q -x '/(tests?|idlelib|site-packages)/' "$prefix/lib/python3.15" "$source_directory/pcalab"
