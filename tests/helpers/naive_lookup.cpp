#include "tests/helpers/naive_lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "ops/arguments.hpp"
#include "ops/case_features.hpp"
#include "query/common_features.hpp"
#include "tests/helpers/samples.hpp"

namespace bagcheck::test {
namespace {

using Numbers = std::vector<double>;

std::string_view choice_of(const Case& test_case, std::string_view parameter) {
  return argument_of<EnumValue>(test_case, parameter).value_or(EnumValue{"none"}).name;
}

/// Appends one bag's row. `first` is where its table starts.
void pool(const Case& test_case, const Tensor& indices, std::pair<double, double> positions,
          const double* first, std::int64_t columns, std::int64_t padding, std::string_view mode,
          Numbers& output) {
  const Tensor* weights = test_case.tensor("per_sample_weights");
  for (std::int64_t column = 0; column < columns; ++column) {
    Numbers terms;
    for (auto at = static_cast<std::int64_t>(positions.first); at < std::llround(positions.second);
         ++at) {
      if (indices.index(at) == padding) continue;
      terms.push_back(first[indices.index(at) * columns + column] *
                      (weights ? weights->values()[at] : 1));
    }
    const double sum = std::accumulate(terms.begin(), terms.end(), 0.0);
    output.push_back(terms.empty() ? 0
                     : mode == "max"
                         ? std::ranges::max(terms)
                         : sum / (mode == "mean" ? static_cast<double>(terms.size()) : 1));
  }
}

Numbers lookup_in(const Numbers& table, std::int64_t rows, std::int64_t columns,
                  const Case& test_case) {
  const Tensor& indices = *test_case.tensor(test_case.gives("index") ? "index" : "input");
  const bool bagged = test_case.signature->has("offsets");
  Numbers starts;
  if (const Tensor* offsets = test_case.tensor("offsets")) {
    starts = offsets->values();
  } else {
    for (std::int64_t at = 0; at < indices.count(); at += bagged ? indices.size(1) : 1)
      starts.push_back(static_cast<double>(at));
  }
  if (!test_case.gives("offsets") || !*argument_of<bool>(test_case, "include_last_offset"))
    starts.push_back(static_cast<double>(indices.count()));
  const auto padding = bagged ? argument_of<std::int64_t>(test_case, "padding_idx") : std::nullopt;
  Numbers output;
  for (std::size_t bag = 0; bag + 1 < starts.size(); ++bag) {
    pool(test_case, indices, {starts[bag], starts[bag + 1]}, table.data(), columns,
         padding ? (*padding + rows) % rows : -1, choice_of(test_case, "mode"), output);
  }
  return output;
}

/// Rows of 8-bit codes, each with a float32 scale and bias at its end.
Numbers lookup_in_bytes(const Tensor& bytes, const Case& test_case) {
  const std::int64_t columns = bytes.size(1) - 8;
  Numbers table;
  for (auto row = bytes.values().begin(); row != bytes.values().end(); row += bytes.size(1)) {
    const std::vector<unsigned char> trailer(row + columns, row + columns + 8);
    std::array<float, 2> scale_bias{};
    std::memcpy(scale_bias.data(), trailer.data(), 8);
    for (const double code : std::span(row, row + columns))
      table.push_back(code * scale_bias[0] + scale_bias[1]);
  }
  return lookup_in(table, bytes.size(0), columns, test_case);
}

/// A row for each sample, with the features side by side.
Numbers lookup_in_tables(const Numbers& tables, const Case& test_case) {
  const Tensor& specs = *test_case.tensor("embedding_specs");
  const Tensor* map = test_case.tensor("feature_table_map");
  const Numbers& offsets = test_case.tensor("offsets")->values();
  const std::int64_t features = map != nullptr ? map->count() : specs.size(0);
  const std::int64_t samples = (std::ssize(offsets) - 1) / features;
  Numbers output;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    for (std::int64_t each = 0; each < features; ++each) {
      const std::int64_t table = map != nullptr ? map->index(each) : each;
      const double* first = tables.data();
      for (std::int64_t before = 0; before < table; ++before)
        first += specs.index(2 * before) * specs.index(2 * before + 1);
      const std::int64_t bag = each * samples + sample;
      pool(test_case, *test_case.tensor("indices"), {offsets[bag], offsets[bag + 1]}, first,
           specs.index(2 * table + 1), -1, choice_of(test_case, "pooling_mode"), output);
    }
  }
  return output;
}

bool is_close(double one, double other, double scale) {
  return std::abs(one - other) <= 1e-9 * scale;
}

double size_of(const Numbers& values) {
  return std::accumulate(values.begin(), values.end(), 1e-300,
                         [](double sum, double each) { return sum + std::abs(each); });
}

}  // namespace

std::optional<std::string> difference_from_naive_lookup(const Case& test_case) {
  const OracleResult oracle = oracle_for(test_case);
  const auto slot =
      std::ranges::find(test_case.signature->parameters, ParameterType::Values, &Parameter::type);
  const Tensor& table = *test_case.tensor(slot->name);
  const bool quantized = test_case.signature->has("bits");
  const auto gives = [&](const char* name) { return test_case.gives(name); };
  if (!oracle.validity.has_results() || !test_case.steps.empty() ||
      test_case.transform != Transform::None || test_case.call != kFunctionCall ||
      is_complex(table.dtype()) || features_of(test_case).has(feature::kNonFiniteValues) ||
      size_of(table.values()) > 1e100 || (quantized && table.dtype() != DType::UInt8) ||
      oracle.results[0].has_unspecified() ||
      (gives("pooling_mode") && choice_of(test_case, "pooling_mode") == "none") ||
      std::ranges::any_of(std::array{"max_norm", "bits", "compressed_indices_mapping", "table_bits",
                                     "batch_size_per_feature_per_rank"},
                          gives)) {
    return std::nullopt;
  }
  const auto output_for = [&](const Numbers& values) {
    if (quantized) return lookup_in_bytes(table, test_case);
    if (table.rank() == 1) return lookup_in_tables(values, test_case);
    return lookup_in(values, table.size(0), table.size(1), test_case);
  };
  const Numbers output = output_for(table.values());
  const double scale = size_of(output) + size_of(table.values());
  if (!std::ranges::equal(output, oracle.results[0].values,
                          [&](double one, double other) { return is_close(one, other, scale); }))
    return "the output differs";

  // The output is linear in the table, so each element's gradient is what a unit table gives.
  const OracleTensor* gradient = oracle.find({Role::Gradient, slot->name});
  if (gradient == nullptr || choice_of(test_case, "mode") == "max" || gives("scale_grad_by_freq") ||
      (gives("padding_idx") && !test_case.signature->has("offsets")))
    return "";
  const Tensor* given = test_case.tensor("grad_output");
  const Numbers upstream = given != nullptr ? given->values() : Numbers(output.size(), 1);
  for (std::size_t flat = 0; flat < std::min<std::size_t>(gradient->values.size(), 16); ++flat) {
    Numbers unit(gradient->values.size());
    unit[flat] = test_case.autograd == Autograd::Twice ? 2 : 1;
    const Numbers moved = output_for(unit);
    const double due = std::inner_product(moved.begin(), moved.end(), upstream.begin(), 0.0);
    if (!is_close(due, gradient->values[flat], size_of(moved) * size_of(upstream)))
      return fmt::format("element {} of the gradient differs", flat);
  }
  return "";
}

}  // namespace bagcheck::test
