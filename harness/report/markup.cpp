#include "report/markup.hpp"

#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "support/text.hpp"

namespace bagcheck {

std::string xml_escaped(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kEntities = {
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}}};
  std::string escaped = printable(text);
  for (const auto& [markup, entity] : kEntities) boost::replace_all(escaped, markup, entity);
  return escaped;
}

}  // namespace bagcheck
