#pragma once

#include "generate/gen_fwd.hpp"
#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// A case that runs a lookup more than once, or among other steps.
enum class Scenario {
  Deterministic,
  TwoCalls,
  TiedTable,
  ExistingGrad,
  ChangedBeforeBackward,
  UpdatedTable,
  RefilledBuffers,
  ProducedInput,
  TrainingLoop,
  EvaluationFirst
};

/// The scenario around a valid lookup with indices, which must outlive the generator. A sequence
/// may not fit, as `sequence_misfit` tells.
rc::Gen<Case> case_around(const Lookup& lookup, Scenario scenario, const Signature& signature);

}  // namespace bagcheck::lookup
