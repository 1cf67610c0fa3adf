#include "core/record.hpp"

#include <algorithm>
#include "core/mapped_table.hpp"

namespace bagcheck {

void Record::add_failure(std::string_view op, CaseKey key, const Failure& failure) {
  failed[key] = failure;
  for (const FailureMode& mode : failure) {
    Repeat& known = symptoms[{op, mode.symptom}];
    known = std::max(known, mode.repeat);
  }
}

bool Record::knows(std::string_view op, const Symptom& symptom, Repeat least) const {
  const auto under = [&](std::string_view name) {
    const auto known = symptoms.find({name, symptom});
    return known != symptoms.end() && known->second >= least;
  };
  return under(op) || under("");
}

bool Record::has_flaky_bug(std::string_view op) const {
  return std::ranges::any_of(symptoms, [&](const auto& each) {
    return each.first.first == op && each.second == Repeat::Sometimes;
  });
}

bool Record::is_outdated() const {
  return version.empty() || version.starts_with("0.1.") || version.starts_with("0.2.");
}

bool Record::is_valid_for(const Case& test_case) const {
  const auto has_16_bits = [](const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    return tensor != nullptr && is_floating(tensor->dtype()) && byte_size(tensor->dtype()) == 2;
  };
  // The fingerprints of a mapped table count only the rows in use.
  return !is_outdated() || (std::ranges::none_of(test_case.arguments, has_16_bits) &&
                            mapped_table_of(test_case) == nullptr);
}

Change Record::change_of(std::string_view op, CaseKey key, const Failure& failure,
                         const FailureMode& mode) const {
  // A flaky bug strikes other cases in each run, and may spoil several results of one.
  const auto is_known_flaky = [&](const FailureMode& each) {
    const auto was_flaky = [&](Kind kind) {
      return knows(op, {kind, each.symptom.tensor, each.symptom.phase}, Repeat::Sometimes);
    };
    // Where it strikes a later run of a deterministic case, the runs differ.
    return each.is_flaky() && (was_flaky(each.symptom.kind) ||
                               (each.symptom.kind == Kind::Nondeterministic &&
                                (was_flaky(Kind::WrongOutput) || was_flaky(Kind::WrongGradient))));
  };
  if (mode.is_flaky() && std::ranges::any_of(failure, is_known_flaky)) return Change::None;

  const auto before = failed.find(key);
  if (before == failed.end()) return passed.contains(key) ? Change::PassedBefore : Change::NeverRan;
  const FailureMode* was = find_mode(before->second, mode.symptom);
  if (was == nullptr) return Change::FailedOtherwise;
  if (was->is_flaky() && mode.repeat == Repeat::Certain && !is_outdated())
    return Change::PassedBefore;
  const bool comparable = was->repeat == Repeat::Always && !mode.is_flaky();
  return comparable && !was->fingerprint.agrees_with(mode.fingerprint) ? Change::FailedOtherwise
                                                                       : Change::None;
}

Change Record::change_of(const Case& test_case, CaseKey key, const Failure& failure,
                         const FailureMode& mode) const {
  const Change change = change_of(test_case.signature->name, key, failure, mode);
  return is_valid_for(test_case) ? change : std::min(change, Change::NeverRan);
}

}  // namespace bagcheck
