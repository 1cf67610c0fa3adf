"""What the end-to-end tests share: where things are, and how to run the built program."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BAGCHECK_BUILD_DIR", ROOT / "build"))
BAGCHECK = BUILD / "bin" / "bagcheck"
# The interpreter that goes with the build's libtorch.
TORCH_PYTHON = (BUILD / "libexec" / "bagcheck" / "python-path").read_text().strip()
# A filter for plain calls of the two functions, none of which needs a second runner.
PLAIN_CALLS = "op=embedding|embedding_bag,call=function,!transform,!steps"


def bagcheck(*arguments, exits=0, env=None, **options):
    """Runs the program in the current folder, and asserts its exit code."""
    done = subprocess.run(
        [BAGCHECK, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
        **options,
    )
    assert done.returncode == exits, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def report_of(*arguments, path="report.json", **options):
    bagcheck(*arguments, "--report", path, **options)
    return read_json(path)


def findings_of(report):
    """Those of its only backend that are not expected."""
    (backend,) = report["backends"]
    return [finding for finding in backend["findings"] if not finding["expected"]]


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def write_json(path, value):
    Path(path).write_text(json.dumps(value), encoding="utf-8")
    return path


def entry_profile(source, name="mine", **fields):
    """Writes a profile whose entry is this Python source, with torch and F imported."""
    Path(f"{name}_entry.py").write_text(f"import torch\nimport torch.nn.functional as F\n{source}")
    return write_json(f"{name}.json", {"name": name, "entry": f"{name}_entry", **fields})


def sample_faults(*names):
    """The environment that switches on faults of the sample device."""
    return {"BAGCHECK_SAMPLE_FAULTS": ",".join(names)}


def cmake_variable(name):
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next(line.partition("=")[2] for line in lines if line.startswith(f"{name}:"))


def run_cpp(source):
    """Compiles and runs an emitted C++ program."""
    library = (Path(cmake_variable("BAGCHECK_TORCH_ROOT")) / "lib" / "libc10.so").resolve().parent
    Path("bug.cpp").write_text(source)
    # The command that the program's own comment gives.
    flags = source[source.index("g++") + 3 : source.index("./bug")].replace("//", "").split()
    flags = [flag.replace("$TORCH", str(library.parent)) for flag in flags]
    compiler = [cmake_variable("CMAKE_CXX_COMPILER"), "-O0", "-Wl,--allow-shlib-undefined"]
    subprocess.run([*compiler, *flags], check=True, timeout=900)
    return subprocess.run(["./bug"], capture_output=True, text=True, timeout=300, check=False)
