#include "core/memory_fault.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <string>

namespace bagcheck {
namespace {

std::string squeezed(std::string_view text) {
  std::string letters(text);
  std::erase_if(letters, [](char letter) { return letter == ' ' || letter == '_'; });
  return boost::to_lower_copy(letters);
}

}  // namespace

bool is_memory_fault(const Outcome& outcome) {
  if (outcome.status == Status::Completed) return false;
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

bool is_wording_of_fault(std::string_view text) {
  const auto holds = [part = squeezed(text)](std::string_view phrase) {
    return squeezed(phrase).find(part) != std::string::npos;
  };
  return holds("cuda error hip error assert") || std::ranges::any_of(kMemoryFaultPhrases, holds);
}

}  // namespace bagcheck
