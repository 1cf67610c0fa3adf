"""Pairs of faults: one that is known on main, and one that a pull request adds."""

# For each known fault, the added ones that have its operator, mode and tensor.
ALIKE: dict[str, tuple[str, ...]] = {
    "max-gradient-of-row-one-lost": (
        "max-gradient-of-row-two-lost",
        "every-tied-winner-gets-whole-gradient",
        "empty-max-sends-gradient-to-row-zero",
        "max-gradient-goes-to-largest-magnitude",
    ),
    "max-gradient-goes-to-largest-magnitude": (
        "max-gradient-of-row-one-lost",
        "second-max-backward-finds-dirty-buffer",
        "tied-rows-of-all-bags-share-evenly",
    ),
    "inference-max-starts-from-zero": (
        "padding-competes-in-max",
        "all-padding-max-is-minus-infinity",
        "max-sees-one-warp",
        "bfloat16-max-of-2d-input-takes-mean",
    ),
    "mean-counts-padding": ("empty-mean-is-nan", "mean-by-float32-reciprocal"),
    "mean-gradient-counts-padding": (
        "sparse-mean-gradient-undivided",
        "padded-mean-with-frequency-skips-division",
        "saved-bag-sizes-inverted-in-place",
    ),
    "sample-weights-ignored-for-2d-input": (
        "inference-path-ignores-sample-weights",
        "sample-weight-strides-ignored",
        "unrolled-tail-ignores-sample-weights",
    ),
    "table-gradient-ignores-sample-weights": (
        "backward-stops-at-first-padding",
        "partial-segment-loses-one-use",
    ),
    "padding-gets-sample-weight-gradient": (
        "frozen-table-zeroes-sample-weight-gradient",
        "frequency-scales-sample-weight-gradient",
        "zero-sample-weight-skips-position",
    ),
    "lookup-padding-zero-means-none": (
        "sparse-gradient-keeps-padding",
        "lookup-negative-padding-off-by-one",
        "lookup-frequency-needs-flat-input",
    ),
    "lookup-zeroes-padding-row": ("table-storage-offset-ignored", "lookup-half-through-bfloat16"),
    "norm-type-ignored": ("max-norm-applied-once-per-use", "max-norm-stretches-short-rows"),
}

# And those that differ in one of the three.
UNLIKE: dict[str, tuple[str, ...]] = {
    "max-gradient-of-row-one-lost": ("padding-competes-in-max", "offsets-turned-into-lengths"),
    "inference-max-starts-from-zero": ("max-gradient-of-row-two-lost", "mean-counts-padding"),
    "mean-counts-padding": ("mean-gradient-counts-padding", "half-mean-returns-float32"),
    "mean-gradient-counts-padding": ("bag-frequency-ignored", "upstream-divided-in-place"),
    "sample-weights-ignored-for-2d-input": (
        "table-gradient-ignores-sample-weights",
        "sample-weights-zeroed-at-padding",
    ),
    "lookup-padding-zero-means-none": ("lookup-zeroes-padding-row", "padding-minus-one-means-none"),
    "norm-type-ignored": ("max-norm-sorts-input", "bags-left-over-by-threads-unwritten"),
    "bfloat16-backward-refused": (
        "lookup-half-through-bfloat16",
        "second-backward-finds-indices-freed",
        "scalar-index-backward-aborts",
    ),
    "sparse-gradient-comes-dense": (
        "sparse-mean-gradient-undivided",
        "closing-offset-opens-a-bag",
        "upstream-strides-ignored",
    ),
    "negative-index-wraps": (
        "index-one-past-table-accepted",
        "first-offset-unchecked",
        "lookup-merges-leading-dimensions",
    ),
    "scalar-index-backward-aborts": ("scalar-index-keeps-a-dimension", "lowest-padding-refused"),
    "output-sometimes-read-too-early": (
        "inference-path-ignores-sample-weights",
        "empty-mean-is-nan",
    ),
    "offsets-compiled-into-graph": ("padding-competes-in-max", "coalescing-keeps-one-duplicate"),
}

# Those whose known fault is flaky, needs an earlier call, or crashes.
UNSTEADY: dict[str, tuple[str, ...]] = {
    "lookup-rarely-copies-a-stale-buffer": (
        "lookup-zeroes-padding-row",
        "lookup-half-through-bfloat16",
    ),
    "racing-gradient-sometimes-loses-updates": (
        "lookup-padding-zero-means-none",
        "sparse-gradient-keeps-padding",
    ),
    "mean-often-starts-from-a-dirty-buffer": (
        "mean-counts-padding",
        "empty-mean-is-nan",
        "mean-by-float32-reciprocal",
    ),
    "sum-nearly-always-runs-twice": (
        "sample-weights-ignored-for-2d-input",
        "inference-path-ignores-sample-weights",
        "padding-competes-in-max",
    ),
    "workspace-sometimes-unavailable": ("mixed-index-dtypes-refused", "mean-counts-padding"),
    "max-sometimes-segfaults": ("padding-competes-in-max", "half-max-aborts"),
    "previous-result-reused-for-same-shapes": (
        "lookup-zeroes-padding-row",
        "table-storage-offset-ignored",
    ),
    "backward-reuses-previous-indices": ("mean-gradient-counts-padding",),
    "half-max-aborts": (
        "inference-max-starts-from-zero",
        "max-gradient-of-row-one-lost",
        "scalar-index-backward-aborts",
    ),
}


def added_to(known: str) -> tuple[str, ...]:
    return ALIKE.get(known, ()) + UNLIKE.get(known, ()) + UNSTEADY.get(known, ())
