#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/program/checks.hpp"
#include "report/program/literals.hpp"

namespace bagcheck::program::cpp {
namespace {

constexpr auto kCheckFunction = std::to_array<Piece>({
    {Need::Always, R"(
struct Rules {
  std::optional<at::ScalarType> dtype;
  at::Tensor slack = at::zeros({});
)"},
    {Need::Sparse, "  bool sparse = false;\n"},
    {Need::SkippedRows, "  int64_t skipped = 0;\n"},
    {Need::SignedZeros, "  bool signs = false;\n"},
    {Need::Pools, "  std::vector<std::tuple<at::Tensor, double, double>> ties;\n"},
    {Need::Always, R"(};

at::Tensor close_to(at::Tensor actual, at::Tensor expected, at::Tensor slack) {
  at::Tensor may_be_nan = expected.isnan() | (expected.isinf() & (slack > 0));
  return (actual == expected) | (actual.isnan() & may_be_nan) |
         ((actual - expected).abs() <= slack) | slack.isinf();
}

void check(std::string name, at::Tensor actual, at::Device device, at::Tensor expected,
           Rules rules = {}) {
)"},
    {Need::MissingGradient,
     R"(  if (!actual.defined() && name.ends_with(".grad") && !expected.any().item<bool>()) return;
)"},
    {Need::Always, R"(  TORCH_CHECK(actual.defined(), name, " is undefined");
  std::vector<int64_t> shape = expected.sizes().vec();
)"},
    {Need::SkippedRows, "  if (rules.skipped > 0) shape[0] += rules.skipped;\n"},
    {Need::Always,
     R"(  TORCH_CHECK(actual.sizes().equals(shape), name, " has the shape ", actual.sizes());
  TORCH_CHECK(actual.scalar_type() == rules.dtype.value_or(expected.scalar_type()), name, " is ",
              actual.scalar_type());
  TORCH_CHECK(actual.device().type() == device.type(), name, " is on ", actual.device());
)"},
    {Need::StrictlySparse,
     R"(  TORCH_CHECK(actual.is_sparse() || !rules.sparse, name, " is dense, expected sparse");
)"},
    {Need::Sparse, R"(  if (rules.sparse && actual.is_sparse()) {
    // Added up in float64, as to_dense() in a narrow dtype would round.
    at::Tensor rows = actual._indices().cpu().clone();
    rows[0] -= actual.size(0) - expected.size(0);
    TORCH_CHECK(((rows[0] >= 0) & (rows[0] < expected.size(0))).all().item<bool>(), name,
                " has entries in wrong rows");
    at::Tensor values = actual._values().cpu().to(at::kDouble);
    auto coo = values.options().layout(at::kSparse);
    actual = at::sparse_coo_tensor(rows, values, expected.sizes(), coo).to_dense();
  }
)"},
    {Need::Always, R"(  TORCH_CHECK(!actual.is_sparse(), name, " is sparse, expected dense");
  actual = actual.detach().cpu();
)"},
    {Need::SkippedRows, R"(  if (actual.sizes() != expected.sizes()) {
    TORCH_CHECK(!actual.slice(0, 0, rules.skipped).any().item<bool>(), name, " has stray rows");
    actual = actual.slice(0, rules.skipped);
  }
)"},
    {Need::Always, R"(  actual = actual.to(at::kDouble);
  expected = expected.to(at::kDouble);
  at::Tensor right = close_to(actual, expected, rules.slack);
)"},
    {Need::SignedZeros,
     "  if (rules.signs) right &= (expected != 0) | (actual.signbit() == expected.signbit());\n"},
    {Need::Always,
     R"(  TORCH_CHECK(right.all().item<bool>(), name, " is\n", actual, "\nexpected\n", expected);
)"},
    {Need::Pools, R"(  // Rows that tie in max may share their bags' gradients.
  for (const auto& [places, due, margin] : rules.ties) {
    at::Tensor given = actual.take(places).sum(), total = tensor(at::kDouble, {}, {due});
    TORCH_CHECK(close_to(given, total, tensor(at::kDouble, {}, {margin})).item<bool>(),
                "tied rows of ", name, " get ", given, ", expected ", total);
  }
)"},
    {Need::Always, "}\n"},
});

}  // namespace

std::string check_function(const Script& script) { return script.assemble(kCheckFunction); }

std::string check_line(const Check& check) {
  const OracleTensor& expected = check.expected;
  const ResultName& name = expected.name;
  std::vector<std::string> rules;
  if (check.literal_dtype() != expected.dtype) {
    rules.push_back(".dtype = " + dtype_literal(kCpp, expected.dtype));
  }
  if (const std::string tolerance = check.slack_literal(kCpp); !tolerance.empty()) {
    rules.push_back(".slack = " + tolerance);
  }
  if (expected.sparse) rules.emplace_back(".sparse = true");
  if (check.skipped_rows > 0) rules.push_back(fmt::format(".skipped = {}", check.skipped_rows));
  if (check.signed_zeros()) rules.emplace_back(".signs = true");
  std::vector<std::string> ties;
  ties.reserve(expected.tie_groups.size());
  for (const TieGroup& tie_group : expected.tie_groups) {
    ties.push_back(fmt::format("{{tensor(at::kLong, {{{}}}, {}), {}, {}}}",
                               tie_group.elements.size(), list_literal(kCpp, tie_group.elements),
                               number_literal(kCpp, tie_group.total, DType::Float64),
                               number_literal(kCpp, tie_group.tolerance, DType::Float64)));
  }
  if (!ties.empty()) rules.push_back(fmt::format(".ties = {{{}}}", fmt::join(ties, ", ")));
  return wrapped(fmt::format(
      "check({}, {}{}, device, {}{});", string_literal(kCpp, label_of(name)),
      name.role == Role::StorageAfter ? storage_name(name.tensor) : std::string(name.tensor),
      name.role == Role::Gradient ? ".grad()" : "",
      tensor_literal(kCpp, expected.values, expected.shape, check.literal_dtype()),
      rules.empty() ? "" : fmt::format(", {{{}}}", fmt::join(rules, ", "))));
}

}  // namespace bagcheck::program::cpp
