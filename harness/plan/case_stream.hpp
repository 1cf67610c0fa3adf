#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "generate/case_generator.hpp"
#include "ops/operator_spec.hpp"
#include "results/report.hpp"

namespace bagcheck {

class GeneratorStream;

/// The generated groups of a selection, whatever its count and its shard. The generators take
/// turns.
class CaseStream {
 public:
  explicit CaseStream(const Selection& selection);
  ~CaseStream();

  /// Empty once no generator finds a case that the selection allows.
  Group next();
  /// Of the groups so far.
  Coverage coverage() const;

 private:
  struct Queued {
    std::unique_ptr<GeneratorStream> stream;
    /// The stream that is due soonest takes the next turn. Infinite once it has run dry.
    double due;
    double share;
  };
  bool has_run_dry(const GeneratorStream& stream) const;

  std::vector<Queued> queue_;
};

/// The operators that the selection generates cases of.
std::vector<const OperatorSpec*> operators_of(const Selection& selection);

}  // namespace bagcheck
