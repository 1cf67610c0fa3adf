import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import TORCH_PYTHON

# As bagcheck starts its runners. They are read when torch is imported.
THREAD_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OMP_THREAD_LIMIT": "1024",
    "OMP_MAX_ACTIVE_LEVELS": "1",
    "OMP_DYNAMIC": "false",
    "OMP_WAIT_POLICY": "passive",
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def preloaded_torch():
    """Lets Python runners start at once. Not for tests of how they start or end."""
    program = [TORCH_PYTHON, str(Path(__file__).with_name("preloaded_python.py"))]
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        address, python = f"{folder}/socket", Path(folder, "python")
        client = shlex.join([program[0], "-IS", program[1], address])
        python.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
        python.chmod(0o700)
        with subprocess.Popen(
            [*program, "serve", address], stdout=subprocess.PIPE, env=os.environ | THREAD_SETTINGS
        ) as server:
            assert server.stdout.readline() == b"ready\n"
            patch.setenv("BAGCHECK_PYTHON", str(python))
            yield python
            server.kill()
