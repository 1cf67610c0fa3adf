#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "core/case_json.hpp"
#include "core/failure.hpp"
#include "core/symptom.hpp"
#include "query/condition.hpp"
#include "results/evidence.hpp"
#include "results/timings.hpp"

namespace bagcheck {

/// All the failures that have one cause.
struct Finding {
  /// Made of the operator, the symptom and the trigger.
  std::string id;
  Symptom symptom;
  /// What the shrunk case needs in order to fail.
  Condition trigger;
  /// The trigger, widened to match every case that was assigned to this finding.
  Condition scope;
  std::string detail;

  std::int64_t count = 0;
  /// How many of them were not run, but assumed to crash or hang like the others.
  std::int64_t not_run = 0;
  /// Other ways in which the same cases failed.
  std::set<Kind> also;
  std::set<std::string> named_cases;
  /// How each of its cases failed. Empty in reports of 0.1.0.
  Failures failures;
  /// Its cases fail in the same way each time that they run.
  bool stable = true;
  /// Its cases sometimes pass. If false in an unstable finding, only the wrong values vary.
  bool by_chance = false;

  /// `--time` ran out before its case was minimal and its trigger known.
  bool cut_short = false;

  bool expected = false;
  /// Expected because the CPU reference has the same known deviation.
  bool inherited = false;
  /// The id of the expectation that matches it.
  std::string expectation;
  std::string reason;
  std::string link;
  /// Set if the run had a baseline.
  std::optional<bool> is_new;
  /// Its cases match an expectation, but passed or failed differently when that was
  /// recorded. Its example is not shrunk, as shrinking would lead to the known fault.
  bool changed = false;
  /// In a golden check: the stored results are wrong, and the new ones right.
  bool fix = false;
  /// The command that accepts the fix.
  std::string accept;

  Case example;
  Features features;
  Evidence evidence;
  /// The tail of the runner's output, if it died.
  std::string log;
  std::string repro;
  std::optional<Slowdown> slowdown;

  std::string_view op() const { return example.signature->name; }
  /// It fails at random, or only after another call.
  bool is_intermittent() const { return symptom.kind == Kind::Flaky || !example.after.empty(); }
  /// Sets `changed`, with an id that the known fault's own finding cannot have.
  void mark_changed();
  /// Turns it into the finding of a symptom that does not always repeat.
  void mark_flaky();
  /// Sets `stable` and `by_chance` from its cases. If the wrong values of one vary, the others may
  /// have repeated by luck.
  void sum_up_repeats();
  /// Merges in the failures of a finding with the same cause.
  void absorb(const Finding& other);
  /// "embedding: wrong-gradient of weight when padding_idx is set"
  std::string summary() const;
};

/// The terms of a trigger that point to the cause. The others depend on which of several
/// minimal cases shrinking happened to reach.
Condition causal_terms(const Condition& trigger);

std::string finding_id(std::string_view op, const Symptom& symptom, const Condition& trigger);

/// Adds it to the list, or to the one with its id. That shows the smaller case of the two.
void join_declined(std::vector<Finding>& declined, Finding finding);

/// The command that runs the finding's case again.
std::string repro_command(const Finding& finding, const std::vector<std::string>& selector,
                          bool strict);

void json_fields(JsonFields& json, Finding& finding);

}  // namespace bagcheck
