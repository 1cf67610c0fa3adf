#include "golden/difference.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace bagcheck::golden {
namespace {

Symptom symptom_of_status(const Signature& signature, const Snapshot& before,
                          const Snapshot& after) {
  if (after.status == Status::Crashed) return {Kind::Crash};
  if (after.status == Status::Hung) return {Kind::Hang};
  if (after.status == Status::Raised) return {Kind::UnexpectedError, "", after.phase};
  if (before.status == Status::Raised) return {Kind::MissingError};
  return {Kind::WrongOutput, std::string(signature.outputs.front().name)};
}

bool shapes_only(const Traits& before, const Traits& after) {
  return before.access == ValueAccess::ShapesOnly || after.access == ValueAccess::ShapesOnly;
}

class ResultComparer {
 public:
  ResultComparer(const PreparedCase& prepared, const Side& before, const Side& after, Match match)
      : prepared_(prepared), before_(before), after_(after), match_(match) {}

  std::optional<Difference> compare(const ResultName& name) const {
    const StoredResult* was = before_.snapshot.find(name);
    const StoredResult* now = after_.snapshot.find(name);
    if (was != nullptr && now != nullptr) return compare(*was, *now);
    if (const auto implied = stand_in(was != nullptr ? *was : *now)) {
      return was != nullptr ? compare(*was, *implied) : compare(*implied, *now);
    }
    return Difference{
        symptom_of_values(name),
        label_of(name) + (was != nullptr ? " is None, was a tensor" : " is a tensor, was None")};
  }

 private:
  /// What it means that one side lacks a result which the other has.
  std::optional<StoredResult> stand_in(const StoredResult& other) const {
    if (auto sent = as_sent(prepared_, other.name)) {
      return {{{other.name, sent->dtype, sent->shape, Form::Dense, std::move(sent->values)}}};
    }
    // Autograd takes a missing gradient for zero.
    if (other.name.role != Role::Gradient || match_ == Match::Exact || !other.has_contents()) {
      return std::nullopt;
    }
    const std::vector zeros(static_cast<std::size_t>(element_count(other.shape)), 0.0);
    return {{{other.name, other.dtype, other.shape, other.form, zeros}}};
  }

  bool forms_agree(Form was, Form now) const {
    if (was == now) return true;
    if (was != Form::Dense && now != Form::Dense) return match_ == Match::Bounded;
    return (was == Form::Dense ? before_ : after_).traits.sparse_gradient == SparseGradient::Dense;
  }

  std::string changed_frame(const StoredResult& was, const StoredResult& now) const {
    if (was.defect.empty() != now.defect.empty()) {
      return now.defect.empty() ? "is usable, but was not: it " + shortened(was.defect, 200)
                                : shortened(now.defect, 200) + ", but was usable";
    }
    if (was.shape != now.shape) {
      return fmt::format("has the shape {}, had {}", shape_text(now.shape), shape_text(was.shape));
    }
    if (was.dtype != now.dtype) {
      return fmt::format("is {}, was {}", name_of(now.dtype), name_of(was.dtype));
    }
    if (!forms_agree(was.form, now.form)) {
      return fmt::format("is {}, was {}", name_of(now.form), name_of(was.form));
    }
    if (was.has_contents() != now.has_contents() && !shapes_only(before_.traits, after_.traits)) {
      return was.has_contents() ? "has no values, but had some" : "has values, but had none";
    }
    return "";
  }

  std::optional<Difference> compare(const StoredResult& was, const StoredResult& now) const {
    const ResultName& name = was.name;
    if (const std::string change = changed_frame(was, now); !change.empty()) {
      const Kind kind = name.role >= Role::InputAfter ? Kind::MutatedInput : Kind::WrongShape;
      return Difference{{kind, std::string(name.tensor)}, label_of(name) + " " + change};
    }
    if (!was.has_contents() || !now.has_contents()) return std::nullopt;
    if (shapes_only(before_.traits, after_.traits)) return std::nullopt;
    return value_difference(prepared_, was, now, match_);
  }

  const PreparedCase& prepared_;
  const Side& before_;
  const Side& after_;
  Match match_;
};

/// Those that either side has: changed inputs first, as all else is computed from them.
std::vector<ResultName> result_names(const Snapshot& before, const Snapshot& after) {
  std::vector<ResultName> names;
  for (const Snapshot* snapshot : {&before, &after}) {
    for (const StoredResult& result : snapshot->results) {
      if (std::ranges::count(names, result.name) == 0) names.push_back(result.name);
    }
  }
  std::ranges::sort(names, {}, [](const ResultName& name) {
    return std::tuple(name.role < Role::InputAfter, name.role, name.tensor);
  });
  return names;
}

}  // namespace

std::string status_words(const Snapshot& snapshot) {
  if (snapshot.status == Status::Raised) {
    return fmt::format("raises in {}", name_of(snapshot.phase));
  }
  if (snapshot.status == Status::Completed) return "returns";
  return snapshot.status == Status::Crashed ? "crashes" : "hangs";
}

bool is_incomparable(const PreparedCase& prepared, const Traits& before, const Traits& after) {
  return prepared.validity().by_values && shapes_only(before, after);
}

std::vector<Difference> differences(const PreparedCase& prepared, const Side& before,
                                    const Side& after, Match match) {
  const Snapshot& was = before.snapshot;
  const Snapshot& now = after.snapshot;
  const bool died = now.status == Status::Crashed || now.status == Status::Hung;
  if (is_incomparable(prepared, before.traits, after.traits) && !died) return {};
  if (was.status != now.status || was.phase != now.phase) {
    return {{symptom_of_status(*prepared.test_case().signature, was, now),
             fmt::format("the call {} now, and {} in the old results", status_words(now),
                         status_words(was))}};
  }
  std::vector<Difference> found;
  const ResultComparer comparer(prepared, before, after, match);
  for (const ResultName& name : result_names(was, now)) {
    if (auto difference = comparer.compare(name)) found.push_back(*std::move(difference));
  }
  return found;
}

}  // namespace bagcheck::golden
