#include "report/side_by_side.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "core/values_json.hpp"
#include "report/color.hpp"
#include "report/table.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

std::string tensor_table(const TensorEvidence& tensor, bool color) {
  const auto text_of = [&](const std::optional<double>& value) {
    return value ? value_text(*value, tensor.dtype) : "-";
  };
  std::vector<TableRow> rows = {{"element", "expected", "cpu", "actual"}};
  for (const ElementEvidence& element : tensor.elements) {
    rows.push_back({shape_text(element.index), oracle_text(element, tensor.dtype),
                    text_of(element.cpu), text_of(element.actual)});
  }
  const std::int64_t size = element_count(tensor.shape);
  std::string text = colored(fmt::format("\n{}: {} {}", printable(tensor.label),
                                         name_of(tensor.dtype), shape_text(tensor.shape)),
                             TextStyle::Bold, color);
  if (tensor.differing > 0) {
    text += fmt::format(", {} of {} differ", tensor.differing, counted(size, "element"));
  }
  if (tensor.elements.empty())
    return text + (size > 0 ? "; values from files are not shown\n" : "\n");
  if (std::ssize(tensor.elements) < size) text += fmt::format(", {} shown", tensor.elements.size());
  text += '\n';
  const std::vector<std::string> lines = aligned(rows);
  for (std::size_t row = 0; row < lines.size(); ++row) {
    const bool differs = row > 0 && tensor.elements[row - 1].differs;
    text += fmt::format(
        "  {}\n", differs ? colored(lines[row] + "  <- wrong", TextStyle::Red, color) : lines[row]);
  }
  return text;
}

}  // namespace

std::string oracle_text(const ElementEvidence& element, DType dtype) {
  if (std::isinf(element.bound)) return "any";
  const std::string value = value_text(rounded(element.expected, dtype), dtype);
  return element.bound > 0 && std::isfinite(element.expected)
             ? fmt::format("{} +/- {:.1g}", value, element.bound)
             : value;
}

bool has_more_of_error(const Evidence& evidence, std::string_view shown) {
  return shown.find(evidence.error) == std::string_view::npos;
}

std::string quoted_lines(std::string_view text) {
  return "  | " + boost::replace_all_copy(printable(text), "\n", "\n  | ") + "\n";
}

std::string side_by_side(const Evidence& evidence, bool color) {
  std::string text =
      fmt::format("  expected  {}\n  cpu       {}\n  actual    {}\n", printable(evidence.expected),
                  printable(evidence.cpu), printable(evidence.actual));
  if (!evidence.operators.empty())
    text += fmt::format("  ATen ops  {}\n", printable(operators_line(evidence)));
  if (has_more_of_error(evidence, evidence.actual))
    text += "\nthe whole error:\n" + quoted_lines(evidence.error);
  for (const TensorEvidence& tensor : evidence.tensors) text += tensor_table(tensor, color);
  return text;
}

}  // namespace bagcheck
