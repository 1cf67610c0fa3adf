#include "golden/difference.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace bagcheck::golden {
namespace {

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
    if (const auto implied = implied_result(was != nullptr ? *was : *now)) {
      return was != nullptr ? compare(*was, *implied) : compare(*implied, *now);
    }
    return Difference{
        symptom_of_values(name),
        label_of(name) + (was != nullptr ? " is None, was a tensor" : " is a tensor, was None")};
  }

 private:
  /// The result that one side implies by leaving out one that the other side has.
  std::optional<StoredResult> implied_result(const StoredResult& other) const {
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

  static Metadata metadata(const StoredResult& result, const Side& side) {
    Metadata metadata = metadata_of(result, side.traits.sparse_gradient);
    metadata.has_values = result.has_contents();
    return metadata;
  }

  std::optional<Difference> compare(const StoredResult& was, const StoredResult& now) const {
    const bool no_values = shapes_only(before_.traits, after_.traits);
    const std::string change =
        compare_metadata(metadata(now, after_), metadata(was, before_),
                         {.stored = true,
                          .exact_form = match_ == Match::Exact,
                          .access = no_values ? ValueAccess::ShapesOnly : ValueAccess::Available});
    if (!change.empty()) {
      return Difference{symptom_of_metadata(was.name), label_of(was.name) + " " + change};
    }
    if (no_values || !now.has_contents()) return std::nullopt;
    return value_difference(prepared_, was, now, match_);
  }

  const PreparedCase& prepared_;
  const Side& before_;
  const Side& after_;
  Match match_;
};

/// The results of both sides. Changed inputs come first, as the others are computed from them.
std::vector<ResultName> names_in_either(const Snapshot& before, const Snapshot& after) {
  std::vector<ResultName> names;
  for (const Snapshot* snapshot : {&before, &after}) {
    for (const StoredResult& result : snapshot->results) {
      if (std::ranges::count(names, result.name) == 0) names.push_back(result.name);
    }
  }
  std::ranges::sort(names, {}, [](const ResultName& name) {
    return std::tuple(!name.is_input(), name.role, name.tensor, name.step);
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
    // If the stored call crashed or hung, there is no error to miss.
    const bool recovered = now.status == Status::Completed && was.status != Status::Raised;
    const std::string_view output = prepared.test_case().signature->outputs.front().name;
    const Symptom symptom = recovered ? symptom_of_values({Role::Output, output})
                                      : symptom_of_status(now.status, now.phase);
    return {{symptom, fmt::format("the call {} now, and {} in the old results", status_words(now),
                                  status_words(was))}};
  }
  std::vector<Difference> found;
  const ResultComparer comparer(prepared, before, after, match);
  for (const ResultName& name : names_in_either(was, now)) {
    if (auto difference = comparer.compare(name)) found.push_back(*std::move(difference));
  }
  return found;
}

}  // namespace bagcheck::golden
