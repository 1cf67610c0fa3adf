#include "ops/lookup/generator/prepared_generator.hpp"

#include "ops/case_features.hpp"
#include "ops/lookup/generator/batches.hpp"
#include "ops/lookup/sequence/sequence.hpp"
#include "query/condition_json.hpp"
#include "support/limits.hpp"

namespace bagcheck::lookup {
namespace {

/// Of the table and the output, over all calls of a case that has more than three.
constexpr std::int64_t kElementsOfASeries = 1 << 20;

std::unique_ptr<CaseGenerator> first_calls(const GeneratorDefinition& definition,
                                           const Constraints& constraints) {
  Features known;
  known.set(feature::kOp, definition.op);
  known.set(feature::kCall, *find_name(kPreparedCall, feature::kCall.values));
  known.set(feature::kTransform, Transform::None);
  known.set(feature::kDeterministic, false);
  // Its steps are plain calls.
  for (const Feature each : sequence_features()) {
    if (!each->is_count() && !constraints.may_allow(each, false)) return nullptr;
  }
  Constraints rest =
      constraints.given(known).apart_from({feature::kSteps}).apart_from(sequence_features());
  rest.only =
      both(rest.only, parse_filter("!weight_grad,!per_sample_weights_grad,!max_norm", "inference"));
  if (!constraints.may_allow(known) || !rest.only.is_possible()) return nullptr;
  return LookupGenerator(definition).within(rest);
}

}  // namespace

PreparedGenerator::PreparedGenerator(const GeneratorDefinition& definition, ValidityOf validity_of,
                                     const Constraints& constraints)
    : definition_(definition),
      validity_of_(validity_of),
      constraints_(constraints),
      lookups_(first_calls(definition, constraints)) {}

std::unique_ptr<CaseGenerator> PreparedGenerator::within(const Constraints& constraints) const {
  return std::make_unique<PreparedGenerator>(definition_, validity_of_, constraints);
}

double PreparedGenerator::share() const {
  // Where each case is compiled, further calls cost next to nothing.
  return lookups_ ? definition_.share * (constraints_.cases_per_shape > 1 ? 1 : 0.25) : 0;
}

const ChoiceSpace& PreparedGenerator::choice_space() const {
  return lookups_ ? lookups_->choice_space() : CaseGenerator::choice_space();
}

void PreparedGenerator::add_calls(Case& test_case, Draw& draw) const {
  const Lookup first = from_case(test_case);
  const BatchVariety variety{.empty = draw(chance(0.5)), .other_layouts = draw(chance(0.2))};
  const std::int64_t affordable =
      kElementsOfASeries / (first.weight.count() + 32 * first.columns() + 1);
  const std::int64_t wanted = draw(between(3, 9)) * constraints_.cases_per_shape;
  const auto calls =
      std::clamp<std::int64_t>(std::min(wanted, affordable), 3, limits::kPreparedCalls);
  const SequenceStep own_batch{Action::Call, std::vector<Argument>(test_case.arguments.size())};
  test_case.steps = {own_batch};
  Lookup latest = first;
  for (std::int64_t call = 2; call < calls; ++call) {
    const Lookup other = draw(on_another_batch(draw(chance(0.5)) ? first : latest, variety));
    Case given = to_case(other, *definition_.signature);
    given.call = kPreparedCall;
    if (any_matches(constraints_.excluded, features_of(given))) continue;
    latest = other;
    SequenceStep& step = test_case.steps.emplace_back(own_batch);
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      if (given.parameter(slot).is_of_batch()) step.arguments[slot] = given.arguments[slot];
    }
  }
  test_case.steps.push_back(own_batch);
}

std::optional<Case> PreparedGenerator::starting_with(Case first, Draw& draw) const {
  first.call = kPreparedCall;
  if (!misfit_of(first, validity_of_).empty()) return std::nullopt;
  const Lookup lookup = from_case(first);
  if (validity_of_(lookup).has_results() && lookup.input.rank() > 0 && lookup.rows() > 0 &&
      lookup.weight.skipped_rows() == 0 && constraints_.may_allow(feature::kSteps, true)) {
    add_calls(first, draw);
    if (!sequence_misfit(first, validity_of_).empty()) first.steps.clear();
  }
  return first;
}

rc::Gen<Group> PreparedGenerator::prepared(const rc::Gen<Group>& groups) const {
  return compose([this, groups](Draw& draw) {
    const Group plain = draw(groups);
    const auto test_case = plain.empty() ? std::nullopt : starting_with(plain.back(), draw);
    return test_case ? Group{*test_case} : Group();
  });
}

rc::Gen<Group> PreparedGenerator::random_cases(Size size) const {
  return lookups_ ? prepared(lookups_->random_cases(size)) : rc::gen::just(Group());
}

std::vector<SweepTarget> PreparedGenerator::sweep_targets(Size size) const {
  std::vector<SweepTarget> targets =
      lookups_ ? lookups_->sweep_targets(size) : std::vector<SweepTarget>();
  for (SweepTarget& target : targets)
    target.generator = [this, plain = target.generator] { return prepared(plain()); };
  return targets;
}

rc::Gen<std::optional<Case>> PreparedGenerator::covering_case(Size size,
                                                              const ChoiceSet& choices) const {
  return compose([this, plain = lookups_->covering_case(size, choices)](Draw& draw) {
    const std::optional<Case> first = draw(plain);
    return first ? starting_with(*first, draw) : std::nullopt;
  });
}

}  // namespace bagcheck::lookup
