#include "report/program/literals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/values_json.hpp"
#include "support/errors.hpp"

namespace bagcheck::program {
namespace {

using Values = std::span<const double>;

constexpr std::size_t kListedValues = 48;
constexpr std::size_t kLongestPeriod = 256;

std::string flat_values(Language language, Values values, DType dtype) {
  std::string text;
  for (const double value : values) {
    text += (text.empty() ? "" : ", ") + number_literal(language, value, dtype);
  }
  return text;
}

std::string nested_values(Values values, const Shape& shape, DType dtype) {
  if (shape.empty()) return number_literal(Language::Python, values.front(), dtype);
  const Shape inner(shape.begin() + 1, shape.end());
  const auto step = static_cast<std::size_t>(element_count(inner));
  std::string text;
  for (std::size_t at = 0; at < values.size(); at += step) {
    text += (at == 0 ? "" : ", ") + nested_values(values.subspan(at, step), inner, dtype);
  }
  return "[" + text + "]";
}

/// A tensor that repeats `cycle` until it is full.
std::string cycle_literal(Language language, Values cycle, const Shape& shape, DType dtype) {
  const std::string type = dtype_literal(language, dtype);
  const std::string sizes = shape_literal(language, shape);
  if (language == Language::Cpp) {
    return fmt::format("tensor({}, {}, {{{}}})", type, sizes, flat_values(language, cycle, dtype));
  }
  const std::int64_t count = element_count(shape);
  if (count == 0) return fmt::format("torch.empty({}, dtype={})", sizes, type);
  if (std::ssize(cycle) == count) {
    const bool inferred = dtype == DType::Float32 || dtype == DType::Int64;
    return fmt::format("torch.tensor({}{})", nested_values(cycle, shape, dtype),
                       inferred ? "" : ", dtype=" + type);
  }
  const std::string listed = flat_values(language, cycle, dtype);
  if (cycle.size() == 1) return fmt::format("torch.full({}, {}, dtype={})", sizes, listed, type);
  return fmt::format("torch.tensor(([{}] * {})[:{}], dtype={}).view({})", listed,
                     count / std::ssize(cycle) + 1, count, type, sizes);
}

std::string listed_literal(Language language, Values values, DType dtype) {
  return cycle_literal(language, values, {std::ssize(values)}, dtype);
}

std::size_t period_of(Values values) {
  for (std::size_t period = 1; period <= std::min(kLongestPeriod, values.size() / 2); ++period) {
    if (std::ranges::equal(values.subspan(period), values.first(values.size() - period),
                           identical)) {
      return period;
    }
  }
  return values.size();
}

/// Empty unless the values count upwards.
std::string range_literal(Language language, Values values, const Shape& shape, DType dtype) {
  const auto jumps = [](double left, double right) { return right != left + 1; };
  if (is_floating(dtype) || std::ranges::adjacent_find(values, jumps) != values.end()) return "";
  return fmt::format("{}arange({}, {}).to({}).view({})",
                     language == Language::Python ? "torch." : "at::", values.front(),
                     values.back() + 1, dtype_literal(language, dtype),
                     shape_literal(language, shape));
}

/// Empty unless most values are the same.
std::string patched_literal(Language language, Values values, const Shape& shape, DType dtype) {
  double common = 0;
  std::size_t lead = 0;
  for (const double value : values) {  // Boyer and Moore's majority vote.
    if (lead == 0) common = value;
    lead = identical(value, common) ? lead + 1 : lead - 1;
  }
  std::vector<double> positions;
  std::vector<double> patches;
  for (std::size_t flat = 0; flat < values.size(); ++flat) {
    if (identical(values[flat], common)) continue;
    positions.push_back(static_cast<double>(flat));
    patches.push_back(values[flat]);
  }
  if (patches.size() > values.size() / 4) return "";
  return fmt::format("{}.put({}, {})", cycle_literal(language, {&common, 1}, shape, dtype),
                     listed_literal(language, positions, DType::Int64),
                     listed_literal(language, patches, dtype));
}

struct ArgumentText {
  Language language;
  std::string_view name;

  std::string operator()(std::monostate /*absent*/) const {
    return language == Language::Python ? "None" : "std::nullopt";
  }
  std::string operator()(bool flag) const {
    if (language == Language::Python) return flag ? "True" : "False";
    return flag ? "true" : "false";
  }
  std::string operator()(std::int64_t integer) const { return std::to_string(integer); }
  std::string operator()(double real) const {
    return number_literal(language, real, DType::Float64);
  }
  std::string operator()(const EnumValue& choice) const {
    if (language == Language::Python) return string_literal(language, choice.name);
    if (choice.cpp.empty()) {
      throw InputError(fmt::format("--emit cpp: C++ has no way to name an unknown {}", name));
    }
    return std::string(choice.cpp);
  }
  std::string operator()(const Tensor& /*tensor*/) const { return std::string(name); }
};

}  // namespace

std::string number_literal(Language language, double value, DType dtype) {
  const bool python = language == Language::Python;
  if (std::isnan(value)) return python ? "torch.nan" : "NAN";
  if (std::isinf(value)) {
    return fmt::format("{}{}", value < 0 ? "-" : "", python ? "torch.inf" : "INFINITY");
  }
  if (!is_floating(dtype)) return fmt::format("{}", value);
  // PyTorch converts through float32, and rounding twice may give another value.
  const double shorter = shortest(value, dtype);
  const bool round_trips = rounded(rounded(shorter, DType::Float32), dtype) == value;
  const std::string text = fmt::format("{}", round_trips ? shorter : value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string string_literal(Language language, std::string_view bytes) {
  std::string text = "\"";
  bool ascii = true;
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte >= ' ' && byte <= '~' && letter != '"' && letter != '\\';
    text += plain ? std::string(1, letter) : fmt::format("\\{:03o}", byte);
    ascii = ascii && byte < 0x80;
  }
  text += '"';
  return ascii || language == Language::Cpp ? text
                                            : "b" + text + R"(.decode(errors="surrogateescape"))";
}

std::string dtype_literal(Language language, DType dtype) {
  constexpr std::array<std::string_view, 12> kScalarTypes = {
      "Float", "Double", "Half", "BFloat16", "Long",         "Int",
      "Short", "Char",   "Byte", "Bool",     "ComplexFloat", "ComplexDouble"};
  return language == Language::Python
             ? fmt::format("torch.{}", name_of(dtype))
             : fmt::format("at::k{}", kScalarTypes.at(static_cast<std::size_t>(dtype)));
}

std::string list_literal(Language language, std::span<const std::int64_t> numbers) {
  const std::string listed = fmt::format("{}", fmt::join(numbers, ", "));
  return language == Language::Python ? "[" + listed + "]" : "{" + listed + "}";
}

std::string tensor_literal(Language language, Values values, const Shape& shape, DType dtype) {
  if (is_complex(dtype)) {
    return fmt::format("{}view_as_complex({})", language == Language::Python ? "torch." : "at::",
                       tensor_literal(language, values, shape, real_dtype(dtype)));
  }
  if (values.size() <= kListedValues) return cycle_literal(language, values, shape, dtype);
  const std::size_t period = period_of(values);
  std::string text;
  if (period == values.size()) {
    text = range_literal(language, values, shape, dtype);
    if (text.empty()) text = patched_literal(language, values, shape, dtype);
  }
  return text.empty() ? cycle_literal(language, values.first(period), shape, dtype) : text;
}

std::string zeros_literal(Language language, const Shape& shape, DType dtype) {
  return cycle_literal(language, std::array{0.0}, shape, dtype);
}

std::string argument_literal(Language language, std::string_view name, const Argument& argument) {
  return std::visit(ArgumentText{language, name}, argument);
}

}  // namespace bagcheck::program
