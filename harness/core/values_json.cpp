#include "core/values_json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cstdlib>

#include "support/limits.hpp"

namespace bagcheck {
namespace {

std::pair<double, double> integer_range(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (dtype == DType::UInt8) return {0, 255};
  if (dtype == DType::Int64) return {1 - limits::kExactInteger, limits::kExactInteger - 1};
  const double half = std::ldexp(1, static_cast<int>(8 * byte_size(dtype)) - 1);
  return {-half, half - 1};
}

std::optional<double> element_from_json(const Json& json, DType dtype) {
  if (dtype == DType::Bool && json.is_boolean()) return json.get<bool>() ? 1 : 0;
  const auto value = number_from_json(json);
  if (!value || !misfit(*value, dtype).empty()) return std::nullopt;
  return rounded(*value, dtype);
}

void append_values(const JsonNode& node, std::size_t dim, DType dtype, NestedValues& nested) {
  const Json& list = node.json();
  if (!list.is_array() || std::cmp_not_equal(list.size(), nested.shape[dim])) {
    node.fail(fmt::format("expected a list of {}, like the first", nested.shape[dim]));
  }
  for (std::size_t index = 0; index < list.size(); ++index) {
    if (dim + 1 < nested.shape.size()) {
      append_values(node.item(index), dim + 1, dtype, nested);
      continue;
    }
    // A node per element would be slow, so only a bad element gets one.
    const auto value = element_from_json(list[index], dtype);
    nested.values.push_back(value ? *value : read_element(node.item(index), dtype));
  }
}

}  // namespace

double shortest(double value, DType dtype) {
  dtype = real_dtype(dtype);
  if (dtype == DType::Float64 || !std::isfinite(value) || std::trunc(value) == value) return value;
  // Short binary fractions such as 0.4375 read best in full.
  if (std::trunc(value * 64) == value * 64) return value;
  for (int digits = 1; digits < 10; ++digits) {
    const double candidate = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
    if (rounded(candidate, dtype) == value) return candidate;
  }
  return value;
}

std::string value_text(double value, DType dtype) {
  return std::isnan(value) ? "nan" : fmt::format("{}", shortest(value, dtype));
}

Json values_to_json(std::span<const double> values, const Shape& shape, DType dtype) {
  if (shape.empty()) return number_to_json(shortest(values.front(), dtype));
  const Shape inner(shape.begin() + 1, shape.end());
  const auto step = static_cast<std::size_t>(element_count(inner));
  Json list = Json::array();
  for (std::size_t index = 0; std::cmp_less(index, shape.front()); ++index) {
    list.push_back(values_to_json(values.subspan(index * step, step), inner, dtype));
  }
  return list;
}

std::string misfit(double value, DType dtype) {
  if (is_floating(real_dtype(dtype))) {
    const bool overflows = std::isfinite(value) && !std::isfinite(rounded(value, dtype));
    return overflows ? fmt::format("{} is too large for {}", value, name_of(dtype)) : "";
  }
  const auto [least, most] = integer_range(dtype);
  if (std::trunc(value) == value && value >= least && value <= most) return "";
  return fmt::format("{} is not a whole number from {} to {}, as dtype {} needs", value, least,
                     most, name_of(dtype));
}

double read_element(const JsonNode& node, DType dtype) {
  const auto value = element_from_json(node.json(), dtype);
  if (!value) node.fail(misfit(node.number(), dtype));
  return *value;
}

NestedValues read_values(const JsonNode& node, DType dtype) {
  NestedValues nested;
  for (const Json* level = &node.json(); level->is_array(); level = &level->front()) {
    nested.shape.push_back(static_cast<std::int64_t>(level->size()));
    if (level->empty()) break;
  }
  if (nested.shape.size() > limits::kRank) {
    node.fail(fmt::format("more than the limit of {} dimensions", limits::kRank));
  }
  if (nested.shape.empty()) {
    nested.values.push_back(read_element(node, dtype));
  } else {
    append_values(node, 0, dtype, nested);
  }
  return nested;
}

Json shape_to_json(const Shape& shape) {
  return std::vector<std::int64_t>(shape.begin(), shape.end());
}

Shape read_shape(const JsonNode& node) { return read_shape_up_to(node, limits::kElements); }

Shape read_shape_up_to(const JsonNode& node, std::int64_t most_elements) {
  if (node.json().size() > limits::kRank) {
    node.fail(fmt::format("more than the limit of {} dimensions", limits::kRank));
  }
  Shape shape;
  double extent = 1;
  for (const JsonNode& size : node.items()) {
    shape.push_back(size.integer(0));
    // Strides multiply the sizes of an empty tensor too.
    extent *= std::max(static_cast<double>(shape.back()), 1.0);
  }
  if (extent > static_cast<double>(most_elements)) {
    node.fail(fmt::format("more than the limit of {} elements", most_elements));
  }
  return shape;
}

}  // namespace bagcheck
