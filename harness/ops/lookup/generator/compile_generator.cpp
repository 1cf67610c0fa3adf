#include "ops/lookup/generator/compile_generator.hpp"

#include "ops/arguments.hpp"

namespace bagcheck::lookup {

CompileGenerator::CompileGenerator(const GeneratorDefinition& definition, ValidityOf validity_of,
                                   const Constraints& constraints)
    : definition_(definition),
      validity_of_(validity_of),
      compiles_anyway_(constraints.cases_per_shape > 1) {
  Features known;
  known.set(feature::kOp, definition.op);
  known.set(feature::kCall, feature::kCall.plain);
  known.set(feature::kTransform, Transform::Compile);
  known.set(feature::kDeterministic, false);
  known.set(feature::kSteps, false);
  if (!constraints.may_allow(known)) return;
  const Constraints rest =
      constraints.given(known).apart_from({feature::kComputedIndices, feature::kConsumer});
  lookups_ = LookupGenerator(definition).within(rest);
  GeneratorDefinition common = definition;
  common.common_idioms = true;
  common.rules = {};
  common_ = LookupGenerator(common).within(rest);
}

std::unique_ptr<CaseGenerator> CompileGenerator::within(const Constraints& constraints) const {
  return std::make_unique<CompileGenerator>(definition_, validity_of_, constraints);
}

double CompileGenerator::share() const {
  // In a default run, that is the sweep and two more.
  constexpr double kFew = 0.016;
  return lookups_ ? compiles_anyway_ ? 5 : kFew : 0;
}

rc::Gen<Group> CompileGenerator::compiled(const rc::Gen<Group>& groups, ComputedIndices indices,
                                          Consumer consumer) const {
  return compose([=, this](Draw& draw) {
    const Group plain = draw(groups);
    if (plain.empty()) return Group();
    Case test_case = plain.back();
    test_case.transform = Transform::Compile;
    if (test_case.autograd == Autograd::Twice) test_case.autograd = Autograd::Once;
    if (validity_of_(from_case(test_case)).has_results()) {
      set_argument(test_case, "computed_indices", EnumValue{name_of(indices)});
      set_argument(test_case, "consumer", EnumValue{name_of(consumer)});
    }
    return Group{test_case};
  });
}

rc::Gen<Group> CompileGenerator::random_cases(Size size) const {
  if (!lookups_) return rc::gen::just(Group());
  return compose([this, groups = lookups_->random_cases(size)](Draw& draw) {
    const auto indices = static_cast<ComputedIndices>(draw(between(0, 2)));
    return draw(compiled(groups, indices, static_cast<Consumer>(draw(between(0, 4)))));
  });
}

std::vector<SweepTarget> CompileGenerator::sweep_targets(Size /*size*/) const {
  std::vector<SweepTarget> targets;
  for (std::size_t number = 0; common_ && number < names_of<Consumer>().size(); ++number) {
    const auto indices = static_cast<ComputedIndices>(number % names_of<ComputedIndices>().size());
    targets.push_back({[=, this] {
      return compiled(common_->random_cases(Size::Small), indices, static_cast<Consumer>(number));
    }});
  }
  return targets;
}

}  // namespace bagcheck::lookup
