#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/program/checks.hpp"
#include "report/program/literals.hpp"

namespace bagcheck::program::python {
namespace {

constexpr auto kCheckFunction = std::to_array<Piece>({
    {Need::Always, R"(

def close(actual, expected, slack):
    may_be_nan = expected.isnan() | (expected.isinf() & (slack > 0))
    same = (actual == expected) | (actual.isnan() & may_be_nan)
    return same | ((actual - expected).abs() <= slack) | (slack == torch.inf)


def check(name, actual, expected, dtype=None, slack=0.0)"},
    {Need::Sparse, ", sparse=False"},
    {Need::SkippedRows, ", skipped=0"},
    {Need::SignedZeros, ", signs=False"},
    {Need::Pools, ", ties=()"},
    {Need::Always, "):\n"},
    {Need::MissingGradient,
     R"(    if actual is None and name.endswith(".grad") and not expected.any():
        return
)"},
    {Need::Always, R"(    assert actual is not None, f"{name} is None"
    form = [list(actual.shape), actual.dtype, actual.device.type]
    due = [list(expected.shape), dtype or expected.dtype, device.type]
)"},
    {Need::SkippedRows, "    if skipped:\n        due[0][0] += skipped\n"},
    {Need::Always, R"(    assert form == due, f"{name} is {form}, expected {due}"
)"},
    {Need::Sparse,
     R"(    has_entries = sparse and (actual.is_sparse or type(actual) is not torch.Tensor)
)"},
    {Need::StrictlySparse, R"(    assert has_entries == sparse, f"{name} is dense, expected sparse"
)"},
    {Need::NoValues, "    if actual.is_meta:\n        return\n"},
    {Need::Sparse, R"(    if has_entries:
        # Added up in float64, as to_dense() in a narrow dtype would round.
        rows, values = actual._indices().cpu().long(), actual._values().cpu().double()
)"},
    {Need::SkippedSparseRows, "        rows = torch.cat([rows[:1] - skipped, rows[1:]])\n"},
    {Need::Sparse,
     R"(        actual = torch.sparse_coo_tensor(rows, values, expected.shape, check_invariants=True)
        actual = actual.to_dense()
)"},
    {Need::Always, R"(    assert not actual.is_sparse, f"{name} is sparse, expected dense"
    actual = actual.detach().cpu()
)"},
    {Need::SkippedRows, R"(    if actual.shape != expected.shape:
        assert not actual[:skipped].any(), f"{name} is not zero in its first {skipped} rows"
        actual = actual[skipped:]
)"},
    {Need::Always, R"(    actual, expected = actual.double(), expected.double()
    right = close(actual, expected, slack)
)"},
    {Need::SignedZeros, R"(    if signs:
        right &= (expected != 0) | (actual.signbit() == expected.signbit())
)"},
    {Need::Always, R"(    assert right.all(), (
        f"{name} is {actual[~right][:8].tolist()} at {(~right).nonzero()[:8].tolist()}, "
        f"expected {expected[~right][:8].tolist()}")
)"},
    {Need::Pools,
     R"(    for places, total, margin in ties:  # Rows that tie in max may share their bags' gradients.
        given, total = actual.flatten()[places].sum(), torch.tensor(total, dtype=torch.float64)
        assert close(given, total, margin), f"tied rows of {name} get {given}, expected {total}"
)"},
});

}  // namespace

std::string check_function(const Script& script) { return script.assemble(kCheckFunction); }

std::string check_line(const Check& check) {
  const OracleTensor& expected = check.expected;
  const ResultName& name = expected.name;
  std::string line = fmt::format(
      "check({}, {}{}, {}", string_literal(kPython, label_of(name)),
      name.role == Role::StorageAfter ? storage_name(name.tensor) : std::string(name.tensor),
      name.role == Role::Gradient ? ".grad" : "",
      tensor_literal(kPython, expected.values, expected.shape, check.literal_dtype()));
  if (check.literal_dtype() != expected.dtype) {
    line += ", dtype=" + dtype_literal(kPython, expected.dtype);
  }
  if (const std::string tolerance = check.slack_literal(kPython); !tolerance.empty()) {
    line += ", slack=" + tolerance;
  }
  if (expected.sparse) line += ", sparse=True";
  if (check.skipped_rows > 0) line += fmt::format(", skipped={}", check.skipped_rows);
  if (check.signed_zeros()) line += ", signs=True";
  std::vector<std::string> ties;
  ties.reserve(expected.tie_groups.size());
  for (const TieGroup& tie_group : expected.tie_groups) {
    ties.push_back(fmt::format("({}, {}, {})", list_literal(kPython, tie_group.elements),
                               number_literal(kPython, tie_group.total, DType::Float64),
                               number_literal(kPython, tie_group.tolerance, DType::Float64)));
  }
  if (!ties.empty()) line += fmt::format(", ties=[{}]", fmt::join(ties, ", "));
  return wrapped(line + ")");
}

}  // namespace bagcheck::program::python
