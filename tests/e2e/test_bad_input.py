"""Bad usage and bad files are exit 2, with the file, the place and the cause."""

import shlex
from pathlib import Path

import pytest
from support import bagcheck, write_json

CASE = {"op": "embedding_bag", "input": [0], "offsets": [0], "weight": [[1, 2]]}
ENTRY = {"when": {"mode": "max"}, "kind": "wrong-output", "reason": "known"}


def complaint(*arguments):
    done = bagcheck(*arguments, exits=2)
    assert done.stdout == ""
    assert done.stderr.startswith("bagcheck: ")
    return done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "a command is missing"),
        ("rum", 'unknown command "rum"; did you mean "run"?'),
        ("run --sede 1", 'did you mean "--seed"?'),
        ("run --backend lazzy", 'unknown backend "lazzy"; did you mean "lazy"?'),
        ("run --backend mine", 'did you mean "mine.json"?'),
        ("run --backend absent.json", "absent.json: No such file"),
        ("run --seed -1", "--seed: expected a whole number"),
        ("run --timeout nan", "--timeout: expected a number"),
        ("run --jobs 0", "--jobs: expected a whole number from 1"),
        ("run --cases", "see bagcheck run --help"),
        ("run --size smal", 'did you mean "small"?'),
        ("run --shard 3/2", "--shard: expected a whole number from 1 to 2"),
        ("run --only mod=max", 'did you mean "mode"?'),
        ("run --only mode=max,mode=sum", "exclude each other"),
        ("run --only forward-only-maen", 'did you mean "forward-only-mean"?'),
        ("run --only sparse-sum --only sparse-mean", "takes no other --only"),
        ("run --named absent", "absent: no such folder"),
        ("repro .", "Is a directory"),
        ("""repro '{"op": '""", "the case on the command line: parse error"),
        ("diff one.json", "NEW is required"),
        ("init mine", "mine.json: it exists already"),
    ],
)
def test_bad_usage(line, cause):
    write_json("mine.json", {"name": "mine"})
    assert cause in complaint(*shlex.split(line))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"op": "embeding_bag"}, 'at op: unknown operator "embeding_bag"; did you mean'),
        ({"op": None}, '"op" is missing'),
        ({"weight": None}, '"weight" is missing'),
        ({"padding_index": 0}, 'unknown key "padding_index"; did you mean "padding_idx"?'),
        ({"mode": "avg"}, 'at mode: unknown mode "avg"'),
        ({"sparse": "yes"}, 'at sparse: expected true or false, found "yes"'),
        ({"padding_idx": 0.5}, "at padding_idx: expected a whole number"),
        ({"input": [0.5]}, "at input[0]: 0.5 is not a whole number"),
        ({"weight": [[1, 2], [3]]}, "at weight[1]: expected a list of 2"),
        ({"weight": {"values": [[1e6]], "dtype": "half"}}, "at weight.values[0][0]: 1000000 is"),
        ({"weight": {"values": [[1, 2]], "strides": [1]}}, "at weight.strides: shape [1, 2] needs"),
        ({"weight": {"values": [[1, 2]], "strides": [0, 0]}}, "at weight.strides: elements that"),
        ({"grad_output": [1]}, "grad_output has the shape [1], but the output has [1, 2]"),
        ({"schema": 2}, "at schema: format 2 is newer"),
    ],
)
def test_a_malformed_case(change, cause):
    assert f"case.json: {cause}" in complaint("repro", write_json("case.json", CASE | change))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "parse error at line 1"),
        (b'{"op": "embedding",\n "input": [0 1]}', "line 2"),
        (b'{"input": 0,\n "input": 1}', 'line 2: the key "input" is repeated'),
        (b"[]", "expected an object, found a list"),
        (b"\x7fELF\0", "NUL byte"),
    ],
)
def test_a_file_that_holds_no_case(content, cause):
    Path("case.json").write_bytes(content)
    message = complaint("repro", "case.json")
    assert message.startswith("bagcheck: case.json: ")
    assert cause in message


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": None}, '"name" is missing'),
        ({"imports": ["x"]}, 'unknown key "imports"; did you mean "import"?'),
        ({"timeout": 0}, "at timeout: expected seconds"),
        ({"runner": "python", "plugin": "x.so"}, "at plugin: a plugin needs the native runner"),
        ({"capabilities": {"dtypes": ["flaot32"]}}, "at capabilities.dtypes[0]: unknown dtype"),
        (
            {"capabilities": {"unsupported": [{"rows": {"abov": 8}}]}},
            'at capabilities.unsupported[0].rows: unknown key "abov"; did you mean "above"?',
        ),
    ],
)
def test_a_malformed_profile(change, cause):
    profile = write_json("mine.json", {"name": "mine"} | change)
    assert f"mine.json: {cause}" in complaint("run", "--backend", profile)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"reason": None}, ': "reason" is missing'),
        ({"kind": "wrong-ouput"}, '.kind: unknown kind "wrong-ouput"; did you mean'),
        ({"tensor": "wieght"}, ': unknown tensor "wieght"; did you mean "weight"?'),
        ({"torch": {"below": "new"}}, ".torch.below: expected a version"),
        ({"witness": CASE}, ": the witness does not meet the condition"),
    ],
)
def test_a_malformed_expectation(change, cause):
    write_json("known.json", {"expectations": [ENTRY, ENTRY | change]})
    profile = write_json("mine.json", {"name": "mine", "expectations": "known.json"})
    assert f"known.json: at expectations[1]{cause}" in complaint("run", "--backend", profile)


def test_two_profiles_cannot_share_a_name():
    profile = write_json("mine.json", {"name": "cpu"})
    assert 'is called "cpu" too' in complaint("run", "--backend", "cpu", "--backend", profile)
