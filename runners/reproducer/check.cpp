// Compares one result with the oracle's values.
#include <torch/types.h>

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

struct Rules {
  std::optional<at::ScalarType> dtype;
  at::Tensor slack = at::zeros({});
  bool sparse = false;
  bool may_be_dense = false;
  int64_t skipped = 0;
  int64_t step = 1;
  bool signs = false;
  std::vector<std::tuple<at::Tensor, double, double>> ties;
};

at::Tensor close_to(const at::Tensor& actual, const at::Tensor& expected, const at::Tensor& slack) {
  at::Tensor may_be_nan = expected.isnan() | (expected.isinf() & (slack > 0));
  return (actual == expected) | (actual.isnan() & may_be_nan) |
         ((actual - expected).abs() <= slack) | slack.isinf();
}

void check(const std::string& name, at::Tensor actual, at::Device device, at::Tensor expected,
           const Rules& rules = {}) {
  if (!actual.defined() && name.ends_with(".grad") && !expected.any().item<bool>()) return;
  TORCH_CHECK(actual.defined(), name, " is undefined");
  std::vector<int64_t> shape = expected.sizes().vec();
  if (rules.skipped > 0) shape[0] += rules.skipped;
  // Of a table with skipped rows, `expected` holds the rows first, first + step, and so on.
  int64_t first = rules.skipped > 0 ? shape[0] - 1 - (expected.size(0) - 1) * rules.step : 0;
  TORCH_CHECK(actual.sizes().equals(shape), name, " has the shape ", actual.sizes());
  TORCH_CHECK(actual.scalar_type() == rules.dtype.value_or(expected.scalar_type()), name, " is ",
              actual.scalar_type());
  TORCH_CHECK(actual.device().type() == device.type(), name, " is on ", actual.device());
  TORCH_CHECK(actual.is_sparse() || !rules.sparse || rules.may_be_dense, name,
              " is dense, expected sparse");
  if (rules.sparse && actual.is_sparse()) {
    at::Tensor rows = actual._indices().cpu().clone();
    rows[0] -= first;
    TORCH_CHECK(!rows[0].remainder(rules.step).any().item<bool>(), name, " has stray rows");
    rows[0].floor_divide_(rules.step);
    TORCH_CHECK(((rows[0] >= 0) & (rows[0] < expected.size(0))).all().item<bool>(), name,
                " has entries in wrong rows");
    // Added up in float64, as to_dense() in a narrow dtype would round. It skips a stride of 0.
    at::Tensor values =
        actual._values().cpu().to(actual.is_complex() ? at::kComplexDouble : at::kDouble);
    values = values.clone(at::MemoryFormat::Contiguous);
    auto coo = values.options().layout(at::kSparse);
    actual = at::sparse_coo_tensor(rows, values, expected.sizes(), coo).to_dense();
  }
  TORCH_CHECK(!actual.is_sparse(), name, " is sparse, expected dense");
  actual = actual.detach().cpu();
  if (actual.sizes() != expected.sizes()) {
    at::Tensor in_all = actual.count_nonzero();
    actual = actual.slice(0, first, INT64_MAX, rules.step);
    TORCH_CHECK(actual.count_nonzero().equal(in_all), name, " has stray rows");
  }
  if (actual.is_complex()) {
    actual = at::view_as_real(actual);
    expected = at::view_as_real(expected);
  }
  actual = actual.to(at::kDouble);
  expected = expected.to(at::kDouble);
  if (at::globalContext().deterministicAlgorithms()) {
    static std::map<std::string, at::Tensor> first_bits;
    at::Tensor bits = actual.nan_to_num().view(at::kLong);
    TORCH_CHECK(bits.equal(first_bits.emplace(name, bits).first->second), name,
                " differs from run to run");
  }
  at::Tensor right = close_to(actual, expected, rules.slack);
  if (rules.signs) right &= (expected != 0) | (actual.signbit() == expected.signbit());
  TORCH_CHECK(right.all().item<bool>(), name, " is\n", actual, "\nexpected\n", expected);
  // Rows that tie in max, and very long sums.
  for (const auto& [places, total, margin] : rules.ties) {
    at::Tensor given = actual.take(places).sum();
    at::Tensor close = close_to(given, at::full_like(given, total), at::full_like(given, margin));
    TORCH_CHECK(close.item<bool>(), "elements of ", name, " add up to ", given, ", expected ",
                total);
  }
}
