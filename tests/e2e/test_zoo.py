import subprocess

from support import BAGCHECK, ROOT, TORCH_PYTHON


def test_the_quick_sample_finds_a_fault_of_every_family_and_passes_the_lawful_variants(
    preloaded_torch,
):
    zoo = ("--quick", "--bagcheck", BAGCHECK, "--python", preloaded_torch)
    run = ("--fail-fast", "--cases", "4000")
    done = subprocess.run(
        [TORCH_PYTHON, "-m", "zoo", *zoo, "--", *run],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    rows = [line.split() for line in done.stdout.splitlines() if line]
    found = {row[0].partition("/")[0] for row in rows if row[-1] == "found"}
    families = {module.stem for module in (ROOT / "zoo" / "faults").glob("[!_]*.py")}
    assert found == families
    assert "variants/variants-in-turn" in [row[0] for row in rows if row[-1] == "passed"]
