#include "run/own_cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ops/case_features.hpp"
#include "query/common_features.hpp"
#include "query/condition_text.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

std::string why_unsupported(const Backend& backend, const PreparedCase& prepared) {
  if (backend.lacks_operator(prepared)) {
    return fmt::format("the entry does not define {}", prepared.test_case().called().name);
  }
  for (const Condition& excluded : backend.rules.capabilities.exclusions()) {
    if (excluded.matches(prepared.features()))
      return "the profile excludes " + filter_text(excluded);
  }
  if (backend.excludes(prepared)) return R"(the profile's "dtypes" lacks one of its dtypes)";
  return prepared.cost().is_slow() || prepared.exceeds_memory()
             ? "there is not enough free memory"
             : "the native runner cannot make the call";
}

}  // namespace

std::string fit_threads(std::vector<Case>& cases, const Session& session) {
  const auto is_about_threads = [](const Condition& each) {
    return each.find(feature::kThreads) != nullptr;
  };
  const auto limits_threads = [&](const auto& backend) {
    return std::ranges::any_of(backend->rules.capabilities.unsupported, is_about_threads);
  };
  if (std::ranges::none_of(session.backends, limits_threads)) return "";

  std::int64_t lowered = 0;
  for (Case& test_case : cases) {
    Features features = features_of(with_unread_files(test_case));
    const auto backends_with = [&](std::int64_t threads) {
      features.set(feature::kThreads, threads);
      return std::ranges::count_if(session.backends, [&](const auto& backend) {
        return backend->rules.capabilities.supports(test_case, features);
      });
    };
    const std::int64_t recorded = test_case.threads;
    for (std::int64_t threads = recorded - 1; threads > 0; --threads) {
      if (backends_with(threads) > backends_with(test_case.threads)) test_case.threads = threads;
    }
    lowered += test_case.threads < recorded ? 1 : 0;
  }
  if (lowered == 0) return "";
  return fmt::format("{} ran with fewer threads than recorded, as the profile excludes more",
                     counted(lowered, "case"));
}

void OwnCaseTally::add(const PreparedCase& prepared, const std::string& reason) {
  ++counts_.selected;
  if (reason.empty()) {
    ++counts_.judged;
  } else {
    unjudged_[reason].insert(shortened(prepared.test_case().name, 100));
  }
}

void OwnCaseTally::count(const PreparedCase& prepared, const Assessment& assessment) {
  if (!own_.contains(prepared.key())) return;
  // A result with some open elements is judged on the others.
  if (assessment.grade == Grade::Unspecified && !prepared.validity().has_results()) {
    add(prepared, fmt::format("the result is unspecified ({})", prepared.validity().reason));
  } else if (assessment.grade == Grade::Unsupported) {
    add(prepared, assessment.notices.empty() ? "the call does not reach the backend"
                                             : assessment.notices.back());
  } else {
    add(prepared, "");
  }
}

void OwnCaseTally::count_unsupported(const PreparedCase& prepared) {
  if (own_.contains(prepared.key())) add(prepared, why_unsupported(backend_, prepared));
}

std::vector<std::string> OwnCaseTally::notices() const {
  std::vector<std::string> notices;
  notices.reserve(unjudged_.size());
  for (const auto& [reason, names] : unjudged_) {
    notices.push_back(fmt::format("{} of --named not judged, as {}: {}",
                                  counted(std::ssize(names), "case"), reason,
                                  fmt::join(names, ", ")));
  }
  return notices;
}

CaseKeys keys_of_cases(std::span<const Case> cases) {
  CaseKeys keys;
  for (const Case& test_case : cases) keys.insert(key_of(test_case));
  return keys;
}

}  // namespace bagcheck
