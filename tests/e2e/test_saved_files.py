"""Files as people save them give the same result as the clean ones."""

import json
from pathlib import Path

import pytest
from support import bagcheck, findings_of, report_of, sample_faults

CLEAN = """{
  "op": "embedding_bag",
  "mode": "sum",
  "input": [0, 1],
  "offsets": [0],
  "padding_idx": 2,
  "weight": {"values": [[1, "nan"], [2, "-inf"], [3, 4]], "dtype": "float16"}
}
"""
TYPED = """{
  "op": "embedding_bag", // not "embedding", {
  "mode": "SUM", /* NaN ] */
  "input": [0.0, 1e0,],
  "offsets": [0],
  "padding_idx": 2.0,
  "max_norm": null,
  "weight": {"values": [[1, NaN], [2, -Infinity], [3, 4]], "dtype": "torch.half"},
}
"""
SAVED = {
    "typed": TYPED.encode(),
    "byte-order mark and CRLF": TYPED.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("float16", "half").encode("utf-16"),
}


@pytest.fixture(scope="module")
def clean_result():
    return bagcheck("repro", CLEAN, "--backend", "cpu").stdout


def test_the_clean_case_is_read_as_written(clean_result):
    _, shown = clean_result.splitlines()[1].split(maxsplit=1)
    assert json.loads(shown) == json.loads(CLEAN)


@pytest.mark.parametrize("form", SAVED)
def test_a_case(form, clean_result):
    Path("case.json").write_bytes(SAVED[form])
    assert bagcheck("repro", "case.json", "--backend", "cpu").stdout == clean_result


def test_a_profile_and_its_expectations_in_a_folder_with_spaces_and_accents():
    folder = Path("Zoë's données")
    folder.mkdir()
    files = {
        "mon profil.json": """{"name": "é", "device": "sample", "plugin": "libbagcheck_sample.so",
                               "expectations": "défauts connus.json", // beside this file
                              }""",
        "défauts connus.json": """[{"when": {"dtype": "torch.half", "rows": 3.0},
                                    "kind": "WRONG_GRADIENT", "reason": "déjà vu"}]""",
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    case = {
        "op": "embedding",
        "input": [0],
        "padding_idx": 0,
        "weight": {"shape": [3, 1], "fill": 1, "dtype": "half"},
    }
    repro = ("repro", json.dumps(case), "--backend", folder / "mon profil.json")
    report = report_of(*repro, path=folder / "é.json", env=sample_faults("padding-gets-gradient"))
    assert findings_of(report) == []
    assert report["backends"][0]["findings"][0]["reason"] == "déjà vu"
