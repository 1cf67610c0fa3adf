#include <rapidcheck.h>

#include "generate/draw.hpp"
#include "ops/arguments.hpp"
#include "ops/registry.hpp"

// `embedding` over several ranks. The sharding must not change any result, so all but the one
// parameter comes from `embedding`.
namespace bagcheck::sharded_embedding {

BOOST_DEFINE_ENUM_CLASS(Sharding, Row, Column, Batch)

namespace {

/// No value is plain, as each has its own code.
constinit const FeatureSpec kSharding{.name = "sharding",
                                      .type = FeatureType::Choice,
                                      .values = names_of<Sharding>(),
                                      .plain = kAbsent,
                                      .selects_kernel = true};

const OperatorSpec& plain() { return embedding::spec(); }

std::string_view sharding_of(const Case& test_case) {
  return std::get<EnumValue>(test_case.value_of(test_case.arguments.size() - 1)).name;
}

Case unsharded(Case test_case) {
  test_case.signature = &plain().signature;
  test_case.arguments.pop_back();
  return test_case;
}

Case sharded(Case test_case, std::string_view sharding) {
  test_case.signature = &spec().signature;
  test_case.arguments.emplace_back(EnumValue{sharding});
  return test_case;
}

Signature signature() {
  Signature own{.name = "sharded_embedding",
                .parameters = plain().signature.parameters,
                .outputs = plain().signature.outputs,
                .call = {.kernels = plain().signature.call.kernels},
                .transforms = {Transform::Compile},
                .skips_rows_of = "weight"};
  own.parameters.push_back(choice_among<Sharding>("sharding"));
  return own;
}

rc::Gen<Case> any_case(Transform transform, Size size) {
  return compose([transform, cases = plain().generator().random_cases(size)](Draw& draw) {
    const std::string_view sharding = draw(rc::gen::elementOf(names_of<Sharding>()));
    Case test_case = sharded(draw(cases).back(), sharding);
    if (test_case.autograd != Autograd::Twice) test_case.transform = transform;
    return test_case;
  });
}

const CaseGenerator& generator() {
  static const auto instance = make_case_generator(std::bind_front(any_case, Transform::None));
  return *instance;
}

const CaseGenerator& compile_generator() {
  static const auto instance =
      make_case_generator(std::bind_front(any_case, Transform::Compile), /*share=*/0.01);
  return *instance;
}

Edits own_edits(const Case& test_case) {
  Edits edits = plain().own_edits(unsharded(test_case));
  for (Edit& edit : edits) {
    edit = [of_plain = edit](Case& each) {
      Case other = unsharded(each);
      of_plain(other);
      each = sharded(other, sharding_of(each));
    };
  }
  return edits;
}

std::vector<OracleTensor> oracle(const Case& test_case, Accumulator accumulator) {
  std::vector<OracleTensor> results = plain().oracle(unsharded(test_case), accumulator);
  // A rank adds zeros for the rows that it lacks, which turns -0 into 0.
  if (sharding_of(test_case) == name_of(Sharding::Row)) results.front().copied = false;
  return results;
}

/// A member of `embedding`'s spec, for sharded cases.
template <typename Member>
auto of_plain(Member OperatorSpec::* member) {
  return [member](const Case& test_case, auto&&... more) {
    return (plain().*member)(unsharded(test_case), more...);
  };
}

}  // namespace

const OperatorSpec& spec() {
  static const OperatorSpec instance = {
      .signature = signature(),
      .in_default_run = false,
      .features = {kSharding},
      .describe =
          [](const Case& each, Features& features) {
            plain().describe(unsharded(each), features);
            features.set(kSharding, *find_name(sharding_of(each), names_of<Sharding>()));
          },
      .rules = plain().rules,
      .validity = of_plain(&OperatorSpec::validity),
      .check = of_plain(&OperatorSpec::check),
      .oracle = oracle,
      .on_cpu = unsharded,
      .largest_result = of_plain(&OperatorSpec::largest_result),
      .generator = generator,
      .further_generators = {compile_generator},
      .is_small = plain().is_small,
      .own_edits = own_edits,
  };
  return instance;
}

}  // namespace bagcheck::sharded_embedding
