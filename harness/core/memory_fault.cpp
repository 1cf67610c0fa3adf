#include "core/memory_fault.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <ranges>
#include <string>
#include "support/text.hpp"

namespace bagcheck {
namespace {

constexpr auto kReportHeads = std::to_array<std::string_view>(
    {"bagcheck: memory error: ", "ERROR: AddressSanitizer", "== Invalid read of size",
     "== Invalid write of size", "== Invalid free", "== Invalid __",
     "== Conditional jump or move depends", "== Use of uninitialised value"});

std::string squeezed(std::string_view text) {
  std::string letters(text);
  std::erase_if(letters, [](char letter) { return letter == ' ' || letter == '_'; });
  return boost::to_lower_copy(letters);
}

}  // namespace

bool is_memory_fault(const Outcome& outcome) {
  if (outcome.status == Status::Completed) return false;
  if (!checker_report(outcome.log).empty()) return true;
  const std::string text = squeezed(outcome.message + "\n" + outcome.log);
  const auto says = [](std::string_view words, std::string_view phrase) {
    return words.find(squeezed(phrase)) != std::string_view::npos;
  };
  // Of a driver's errors, only a failed assertion and a fault leave the device unusable. The later
  // lines mention assertions in either case.
  const std::string_view headline = std::string_view(text).substr(0, text.find('\n'));
  if (outcome.poisoned_device && (says(headline, "cuda error") || says(headline, "hip error")) &&
      !says(headline, "assert")) {
    return true;
  }
  return std::ranges::any_of(kMemoryFaultPhrases,
                             [&](std::string_view phrase) { return says(text, phrase); });
}

std::string checker_report(std::string_view log) {
  constexpr int kLines = 8;
  std::size_t start = std::string_view::npos;
  for (const std::string_view head : kReportHeads) start = std::min(start, log.find(head));
  if (start == std::string_view::npos) return "";
  start = log.rfind('\n', start) + 1;
  std::string report;
  for (const auto line : log.substr(start) | std::views::split('\n') | std::views::take(kLines))
    report.append(shortened(std::string_view(line.begin(), line.end()), 240)).append("\n");
  return report;
}

bool is_wording_of_fault(std::string_view text) {
  const auto holds = [part = squeezed(text)](std::string_view phrase) {
    return squeezed(phrase).find(part) != std::string::npos;
  };
  return holds("cuda error hip error assert") || std::ranges::any_of(kReportHeads, holds) ||
         std::ranges::any_of(kMemoryFaultPhrases, holds);
}

}  // namespace bagcheck
