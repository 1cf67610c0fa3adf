#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/outcome.hpp"

namespace bagcheck {

BOOST_DEFINE_ENUM_CLASS(Kind, WrongOutput, WrongGradient, WrongShape, MutatedInput, UnexpectedError,
                        MissingError, Crash, Hang, Flaky,
                        Fallback,  ///< Right, but not native where the profile demands it.
                        Nondeterministic, MemoryError, AliasedResult, BadRegistration,
                        Slow  ///< Only `bench` reports it.
)
constexpr char word_separator(Kind) { return '-'; }

/// How a case fails, apart from the numbers. Shrinking keeps it.
struct Symptom {
  Kind kind = Kind::WrongOutput;
  /// The output, or the argument whose gradient or contents are wrong; empty if it is no tensor.
  std::string tensor;
  /// Where an error was raised or a kernel is missing.
  std::optional<Phase> phase;

  bool is_death() const { return kind == Kind::Crash || kind == Kind::Hang; }
  bool is_about_values() const {
    return kind == Kind::WrongOutput || kind == Kind::WrongGradient || kind == Kind::MutatedInput ||
           kind == Kind::Nondeterministic;
  }
  /// Whether a run with this symptom never gets to where it could show the other.
  bool hides(const Symptom& other) const {
    if (is_death() || other.is_death()) return !other.is_death();
    if (kind == Kind::WrongShape) return other.is_about_values();
    if (kind != Kind::UnexpectedError) return false;
    if (phase != Phase::Backward) return !other.phase || other.phase > phase;
    return other.kind == Kind::WrongGradient || other.kind == Kind::MutatedInput;
  }
  /// As findings and expectations name it if it does not always repeat.
  Symptom as_flaky() const { return {Kind::Flaky, tensor, phase}; }
  /// The tensor, else the phase, else "".
  std::string site() const { return phase ? std::string(name_of(*phase)) : tensor; }
  auto operator<=>(const Symptom&) const = default;
};

}  // namespace bagcheck
