#include "ops/embedding/embedding.hpp"

#include "ops/embedding/generator.hpp"
#include "ops/lookup/lookup_operator.hpp"
#include "ops/lookup/rules.hpp"

namespace bagcheck {
namespace lookup::embedding {
namespace {

constexpr std::array<Parameter, 8> kParameters = {{{"input", ParameterType::Indices, true},
                                                   {"weight", ParameterType::Table, true},
                                                   {"padding_idx", ParameterType::Integer},
                                                   {"max_norm", ParameterType::Real},
                                                   {"norm_type", ParameterType::Real},
                                                   {"scale_grad_by_freq", ParameterType::Flag},
                                                   {"sparse", ParameterType::Flag},
                                                   {"grad_output", ParameterType::Upstream}}};

constexpr std::array kRules = {Rule::IndexTooLarge, Rule::IndexTooLarge,   Rule::NegativeIndex,
                               Rule::NegativeIndex, Rule::PaddingTooLarge, Rule::PaddingTooNegative,
                               Rule::TableRank,     Rule::FloatInput};

Validity validity(const Lookup& lookup) {
  if (const auto objection = check_table_and_input(lookup)) return *objection;
  if (const auto objection = check_index_range(lookup)) return *objection;
  return standing_of_valid(lookup);
}

}  // namespace
}  // namespace lookup::embedding

const Operator& embedding_operator() {
  using namespace lookup::embedding;
  static const lookup::LookupOperator instance({OpName::Embedding,
                                                {"embedding", kParameters},
                                                /*share=*/1,
                                                kRules,
                                                validity,
                                                restrict_choices});
  return instance;
}

}  // namespace bagcheck
