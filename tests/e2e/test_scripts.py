"""The scripts in ci/ that install things, with imitations of the installers."""

import os
import subprocess
from pathlib import Path

import pytest
from support import ROOT

# It makes an environment whose pip fails.
CONDA_WITH_FAILING_PIP = """
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
printf '#!/bin/sh\\necho no wheel fits >&2; exit 1' >"$2/bin/python"
chmod +x "$2/bin/python"
"""


@pytest.mark.parametrize("script", ["backend openvino", "xla", "torch 2.9", "wheel", "gpu-prepare"])
@pytest.mark.parametrize(
    ("conda", "error"),
    [
        ("echo the solver gave up; exit 1", "the solver gave up"),
        (CONDA_WITH_FAILING_PIP, "no wheel fits"),
    ],
    ids=["conda", "pip"],
)
def test_a_failed_install_shows_the_installers_own_error(script, conda, error):
    installer = Path("micromamba").absolute()
    # conda-forge has no torch, so that ci/torch turns to pip.
    installer.write_text(f'#!/bin/sh\ncase "$*" in *--dry-run*) exit 1;; esac\n{conda}')
    installer.chmod(0o755)
    name, *arguments = script.split()
    here = Path.cwd()
    done = subprocess.run(
        [ROOT / "ci" / name, *arguments],
        env={"PATH": f"{here}:{os.defpath}", "BAGCHECK_CACHE": here / "cache", "TMPDIR": here},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 3
    assert error in done.stderr
    assert not list(here.glob("cache/*/.ready"))
