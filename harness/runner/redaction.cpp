#include "runner/redaction.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>

#include <algorithm>
#include <cctype>
#include <vector>

#include "core/memory_fault.hpp"

namespace bagcheck {

std::string without_values_of(const std::map<std::string, std::string>& env, std::string text) {
  constexpr std::size_t kShortestSecret = 4;
  constexpr std::size_t kShortestPart = 8;
  std::vector<std::pair<std::string, std::string>> secrets;
  for (const auto& [name, value] : env) {
    if (value.size() < kShortestSecret || is_wording_of_fault(value)) continue;
    const std::string mask = "${" + name + "}";
    secrets.emplace_back(value, mask);
    // A text may quote one line of a key, or the password of a URL.
    std::vector<std::string> parts;
    for (const std::string& part : boost::split(parts, value, boost::is_any_of("\n\r\t:@'\"\\"))) {
      if (part.size() >= kShortestPart && !is_wording_of_fault(part))
        secrets.emplace_back(part, mask);
    }
    // A log is cut off at its start.
    for (std::size_t cut = 1; cut + kShortestPart <= value.size(); ++cut) {
      if (!text.starts_with(std::string_view(value).substr(cut))) continue;
      text.insert(0, value, 0, cut);
      break;
    }
  }
  // The longest first, as one may hold another.
  std::ranges::stable_sort(secrets, std::greater(),
                           [](const auto& each) { return each.first.size(); });
  for (const auto& [secret, mask] : secrets) boost::replace_all(text, secret, mask);
  return text;
}

std::string without_numbers(std::string_view text) {
  const auto is = [&](int (*kind)(int), std::size_t at) {
    return at < text.size() && kind(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string masked;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (!is(std::isdigit, at)) {
      masked += text[at];
      continue;
    }
    while (is(std::isdigit, end)) ++end;
    if (at > 0 && is(std::isalpha, at - 1) && end - at <= 2) {
      masked += text.substr(at, end - at);
      continue;
    }
    while (is(std::isalnum, end) || (is(std::isdigit, end + 1) && text[end] == '.')) ++end;
    masked += '#';
  }
  return masked;
}

}  // namespace bagcheck
