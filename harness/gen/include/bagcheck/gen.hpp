#pragma once

#include <rapidcheck.h>
#include <bagcheck/detail/gen_library.hpp>
#include <bagcheck/gen_case.hpp>

#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>

// bagcheck's generators for your own RapidCheck properties. This part is compiled with your
// RapidCheck, which need not be the one that bagcheck was built with.
namespace bagcheck::gen {
namespace detail {

inline rc::Gen<Case> cases_of(const std::string& op, const std::string& condition) {
  const Source source = open_source(op, condition);
  if (!source.error.empty()) throw std::invalid_argument(source.error);
  const auto shrinks = [source](const Case& failing) {
    return rc::makeSeq<std::function<rc::Maybe<Case>()>>(
        [next = source.shrink(failing)]() -> rc::Maybe<Case> {
          if (auto smaller = next()) return *std::move(smaller);
          return rc::Nothing;
        });
  };
  return [source, shrinks](const rc::Random& random, int /*size*/) {
    Generated generated = source.generate(rc::Random(random).next());
    if (!generated.value) throw rc::GenerationFailure(generated.error);
    return rc::shrinkable::shrinkRecur(*std::move(generated.value), shrinks);
  };
}

}  // namespace detail

/// Valid calls of torch.nn.functional.embedding_bag that meet the condition, which is written as
/// for `--only`: "mode=sum|mean,dtype=float32,rows>8". They shrink to smaller calls that meet it
/// too. Throws std::invalid_argument for a malformed condition.
inline rc::Gen<Case> embedding_bag(const std::string& condition = "") {
  return detail::cases_of("embedding_bag", condition);
}

/// The same for torch.nn.functional.embedding.
inline rc::Gen<Case> embedding(const std::string& condition = "") {
  return detail::cases_of("embedding", condition);
}

/// RapidCheck prints a counterexample with this.
inline std::ostream& operator<<(std::ostream& out, const Case& test_case) {
  return out << test_case.json;
}

}  // namespace bagcheck::gen
