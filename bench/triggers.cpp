// Measures how true the triggers in reports are: bagcheck-triggers PROFILE REPORT [PROFILE
// REPORT]...
//
// For the first finding of each of the zoo's reports, it runs 100 generated cases that meet the
// printed trigger, and 100 that miss just one of its terms. The search for triggers does not use
// the generators. docs/performance.md explains the columns.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backend/session.hpp"
#include "catalog/catalog.hpp"
#include "ops/case_features.hpp"
#include "ops/cost.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "query/condition_text.hpp"
#include "results/report.hpp"
#include "runner/process_runner.hpp"
#include "support/json_node.hpp"
#include "support/limits.hpp"
#include "support/split_mix.hpp"
#include "triage/symptom_checker.hpp"

namespace bagcheck {
namespace {

constexpr int kCasesOnASide = 100;
constexpr int kPoolSize = 40'000;

struct Tally {
  int inside = 0;
  int outside = 0;
  /// Inside, the fault's code runs, and the result is right all the same.
  int hidden = 0;
  /// Inside, and the fault's code does not run.
  int too_wide = 0;
  /// Outside, and it fails.
  int too_narrow = 0;
};

struct Candidate {
  Case test_case;
  Features features;
};

/// Of one operator, with the finding's call and transform.
const std::vector<Candidate>& pool_for(const Finding& finding) {
  static std::map<std::string, std::vector<Candidate>> pools;
  Condition only;
  for (const FeatureSpec* each : std::initializer_list<const FeatureSpec*>{
           &feature::kOp, &feature::kCall, &feature::kTransform, &feature::kSteps,
           &feature::kDeterministic}) {
    only.require(Term::equal(*each, finding.features[*each]));
  }
  const bool is_plain = !needs_python(finding.example) && !finding.example.deterministic &&
                        finding.example.call == kFunctionCall;
  const auto [pool, is_new] = pools.try_emplace(filter_text(only));
  for (std::uint64_t seed = 1001; is_new && seed <= (is_plain ? 1004 : 1001); ++seed) {
    CaseStream stream({.seed = seed, .only = only});
    for (int left = is_plain ? kPoolSize / 4 : kPoolSize / 10; left > 0; --left) {
      const Group group = stream.next();
      if (group.empty()) break;
      const Case& each = group.back();
      if (cost_of(each).runs() <= 4) pool->second.push_back({each, features_of(each)});
    }
  }
  if (is_new) SplitMix(0).shuffle(pool->second);
  return pool->second;
}

void measure(const std::string& profile_path, const std::string& report_path) {
  const Json json = read_json(report_path, limits::kStoredFileBytes);
  const Report report = read_report(JsonNode(json, report_path));
  const std::vector<Finding>& findings = report.backends.at(0).findings;
  const auto finding = std::ranges::find(findings, false, &Finding::expected);
  if (finding == findings.end()) return;
  const Installation installation = Installation::of_this_program();
  const Profile profile = load_profile(profile_path, "", installation);
  Profile announcing = profile;
  announcing.name += "-announcing";
  announcing.launch.env["BAGCHECK_ZOO_ANNOUNCE"] = "1";
  const Session session({profile, announcing}, process_runners(installation),
                        {.strict = report.strict});
  SymptomChecker checker(*session.backends.at(0), finding->symptom, {});
  const Method method{.tries = finding->symptom.kind == Kind::Nondeterministic ? 8 : 1};
  const auto meets_fault = [&](const Case& test_case) {
    const std::optional<Outcome> outcome =
        session.backends.at(1)->run_one(PreparedCase(test_case), 60);
    return outcome && outcome->message.find("the fault's condition") != std::string::npos;
  };
  const bool is_valid = !finding->features.has(feature::kInvalid);
  const bool never_refused =
      operator_of(finding->example).validity(finding->example).requirement == Requirement::Compute;
  Tally tally;
  for (const auto& [test_case, features] : pool_for(*finding)) {
    const auto missed = std::ranges::count_if(finding->scope.terms(), [&](const Term& term) {
      return !term.allows(features[term.feature]);
    });
    if (has_work(finding->example) && !has_work(test_case)) continue;
    if (missed > 1 || (missed == 0 ? tally.inside : tally.outside) == kCasesOnASide) continue;
    const Requirement requirement = operator_of(test_case).validity(test_case).requirement;
    if (requirement > (!is_valid       ? Requirement::Refuse
                       : never_refused ? Requirement::Compute
                                       : Requirement::ComputeOrRefuse))
      continue;
    const SymptomChecker::Answer answer = finding->is_intermittent()
                                              ? SymptomChecker::Answer::Passes
                                              : checker.ask(test_case, method);
    if (answer == SymptomChecker::Answer::Unknown) continue;
    // One run says nothing of a fault that needs luck or an earlier call.
    const bool fails = finding->is_intermittent() ? meets_fault(test_case)
                                                  : answer == SymptomChecker::Answer::Shows;
    ++(missed == 0 ? tally.inside : tally.outside);
    if (missed == 0 && !fails) ++(meets_fault(test_case) ? tally.hidden : tally.too_wide);
    if (missed == 1 && fails) ++tally.too_narrow;
  }
  fmt::print("{} {} {} {} {} {} {}\n", report_path, tally.inside, tally.outside, tally.hidden,
             tally.too_wide, tally.too_narrow, filter_text(without_implied_terms(finding->scope)));
  std::fflush(stdout);
}

}  // namespace
}  // namespace bagcheck

int main(int count, char** arguments) {
  for (int first = 1; first + 1 < count; first += 2)
    bagcheck::measure(arguments[first], arguments[first + 1]);
}
