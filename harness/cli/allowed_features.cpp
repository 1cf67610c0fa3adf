#include "cli/allowed_features.hpp"

#include <nlohmann/json.hpp>

#include <set>
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "query/common_features.hpp"
#include "runner/process_runner.hpp"
#include "support/errors.hpp"

namespace bagcheck::cli {
namespace {

/// Starts no process, and has every operator.
class IdleRunner final : public Runner {
 public:
  const Hello& hello() override { return hello_; }
  std::vector<Outcome> run(std::span<const protocol::Call* const> /*calls*/,
                           TimeLimits /*limits*/) override {
    return {};
  }
  DispatchTables dispatch(const std::vector<std::string>& /*operators*/) override { return {}; }
  void discard_worker() override {}

 private:
  Hello hello_{.tracks_fallback = true};
};

/// The features that tell its cases apart.
std::set<Feature> features_of(const OperatorSpec& op) {
  const Signature& signature = op.signature;
  std::set<Feature> features(op.features.begin(), op.features.end());
  features.insert({feature::kInvalid, feature::kCall});
  if (std::ranges::any_of(signature.parameters, &Parameter::differentiable))
    features.insert(feature::kBackward);
  return features;
}

Json features_left(const OperatorSpec& spec_of_op, const Selection& selection) {
  const Signature& signature = spec_of_op.signature;
  const Term op = Term::equal(feature::kOp, *find_name(signature.name, feature::kOp.values));
  const auto is_left = [&](const Term& term) {
    const Condition cases = both(selection.only, {op, term});
    return cases.is_possible() &&
           std::ranges::none_of(selection.excluded,
                                [&](const Condition& excluded) { return cases.implies(excluded); });
  };
  Json features = Json::object();
  for (const Feature each : features_of(spec_of_op)) {
    const FeatureSpec& spec = *each;
    Json& values = features[std::string(spec.name)] = Json::array();
    if (spec.is_count() && is_left({spec, 0, 1})) values.push_back("true");
    for (std::size_t value = 0; value < spec.values.size(); ++value) {
      const std::string_view name = spec.values[value];
      const bool exists = spec != feature::kCall || name == signature.call.name ||
                          std::ranges::any_of(signature.other_calls, [&](const Signature& other) {
                            return other.call.name == name;
                          });
      if (exists && is_left(Term::equal(spec, value))) values.push_back(name);
    }
  }
  return features;
}

}  // namespace

Json allowed_features(RunPlan plan, const std::vector<Profile>& profiles) {
  const RunnerFactory processes = process_runners(Installation::of_this_program());
  const auto start = [&](const Launch& launch, double timeout) -> std::unique_ptr<Runner> {
    if (launch.entry.empty()) return std::make_unique<IdleRunner>();
    return processes(launch, timeout);
  };
  Session session(profiles, start, {});
  if (!session.unusable.empty()) throw RunError(session.unusable.front().error);
  session.complete(plan.selection, std::nullopt, kDefaultCases);

  std::vector<const OperatorSpec*> ops = operators_of(plan.selection);
  for (const Case& own : plan.own) ops.push_back(&operator_of(own));
  Json json = Json::object();
  for (const OperatorSpec* op : ops) {
    json[std::string(op->signature.name)] = features_left(*op, plan.selection);
  }
  return json;
}

}  // namespace bagcheck::cli
