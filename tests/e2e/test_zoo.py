import subprocess

from support import BAGCHECK, ROOT, TORCH_PYTHON


def test_the_quick_part_of_the_zoo_is_judged_rightly():
    run = ("--fail-fast", "--cases", "5000")
    done = subprocess.run(
        [TORCH_PYTHON, "-m", "zoo", "--quick", "--bagcheck", BAGCHECK, "--", *run],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" found\n") >= 10
