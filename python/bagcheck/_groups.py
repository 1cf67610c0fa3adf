"""The groups of features that pytest shows as tests, and which findings belong to each."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bagcheck._report import BackendReport, Finding

# The values in a report's matrix at which a feature is not in use.
_PLAIN_VALUES = ("false", "none", "contiguous")
_CLAUSE = re.compile(r"(\w+)(!?=)?([\w|:]*)")


@dataclass(frozen=True)
class Group:
    name: str
    features: tuple[str, ...]
    # Without one, any value that is not plain.
    value: str | None = None
    plain: tuple[str, ...] = _PLAIN_VALUES
    # If so, a case with any of the other features also has the first.
    has_main_feature: bool = False

    def is_left_by(self, allowed: Mapping[str, Sequence[str]]) -> bool:
        features = self.features[:1] if self.has_main_feature else self.features
        return any(
            self._counts(value) for feature in features for value in allowed.get(feature, ())
        )

    def _counts(self, value: str) -> bool:
        return value == self.value if self.value else value not in self.plain

    def is_needed_by(self, finding: Finding) -> bool:
        # An id ends in the clauses of the trigger that cause the failure, without incidental ones.
        for clause in finding["id"].split("/", 3)[3].split(","):
            feature, comparison, values = _CLAUSE.findall(clause)[0]
            if feature in self.features and self._is_meant_by(comparison, values.split("|")):
                return True
        return False

    def _is_meant_by(self, comparison: str, values: list[str]) -> bool:
        if not comparison:
            return True
        if self.value:
            return (self.value in values) == (comparison == "=")
        return any(value in self.plain for value in values) == (comparison == "!=")

    def has_passing_case(self, backend: BackendReport) -> bool:
        if self is SIZES:  # The matrix has no rows for counts.
            return backend["counts"]["passed"] > 0
        return any(
            passed > 0 and self._counts(value)
            for feature in self.features
            for value, (passed, *_) in backend["matrix"].get(feature, {}).items()
        )


def _group(feature: str, *related: str) -> Group:
    return Group(feature, (feature, *related), has_main_feature=True)


def _one_for_each(feature: str, values: tuple[str, ...], prefix: str = "") -> list[Group]:
    return [Group(prefix + value, (feature,), value) for value in values]


# These two take the findings that need no other group.
FORWARD = Group("forward", ("invalid",), "none")
BACKWARD = Group("backward", ("backward",))
_SIZES = ("rows", "columns", "indices", "bags")
SIZES = Group(
    "sizes",
    (
        *_SIZES,
        *("input_rank", "bag_length", "row_uses", "threads"),
        *(f"{size}_x_columns" for size in _SIZES if size != "columns"),
        *(f"{size}_alignment" for size in _SIZES),
    ),
)

_TENSORS = ("weight", "input", "offsets", "per_sample_weights", "grad_output", "mapping")
_DTYPES = ("float32", "float64", "float16", "bfloat16")
_SEQUENCE_FEATURES = (
    "steps",
    "calls",
    "joint_backward",
    "tied_table",
    "existing_grad",
    "table_updated",
    "buffer_refilled",
    "through_data",
    "changed_before_backward",
    "produced_input",
)

# An operator has the groups whose features the harness lists for it.
GROUPS = (
    FORWARD,
    BACKWARD,
    *_one_for_each("mode", ("sum", "mean", "max"), prefix="mode_"),
    *_one_for_each("compute_kernel", ("dense", "fused", "quant")),
    *_one_for_each("bits", ("4", "2"), prefix="bits_"),
    Group("prepack", ("packed_by",), "prepack"),
    _group("pruned", "pruned_row_used"),
    _group("per_sample_weights", "per_sample_weights_grad"),
    _group("include_last_offset"),
    _group("empty_bag", "empty_first_bag", "empty_middle_bag", "empty_last_bag"),
    *_one_for_each("dtype", _DTYPES),
    Group("other_dtypes", ("dtype",), plain=_DTYPES),
    Group("int32_indices", ("index_dtype", "offsets_dtype"), "int32"),
    _group("padding_idx", "padding_used", "padding_only_bag"),
    _group("max_norm", "wide_max_norm"),
    _group("sparse"),
    _group("scale_grad_by_freq"),
    Group("layouts", tuple(f"{tensor}_layout" for tensor in _TENSORS)),
    Group("values", ("negative_values", "negative_zero", "nonfinite_values", "wide_values")),
    SIZES,
    _group("invalid"),
    Group("module", ("call",), "module"),
    Group("aten_kernels", ("call",), plain=("function", "module")),
    Group("transforms", ("transform", "vmap_over", "samples", "holes"), has_main_feature=True),
    Group("sequences", _SEQUENCE_FEATURES, has_main_feature=True),
    _group("deterministic"),
)


def groups_of(finding: Finding, groups: Sequence[Group]) -> list[Group]:
    """At least one: some of its operator's `groups`, or else forward or backward."""
    specific = (group for group in groups if group not in (FORWARD, BACKWARD))
    in_backward = finding["kind"] == "wrong-gradient" or finding.get("phase") == "backward"
    return [group for group in specific if group.is_needed_by(finding)] or [
        BACKWARD if in_backward and BACKWARD in groups else FORWARD
    ]
