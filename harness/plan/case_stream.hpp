#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "generate/case_generator.hpp"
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
  bool has_run_dry(const GeneratorStream& stream) const;

  std::vector<std::unique_ptr<GeneratorStream>> streams_;
  /// Each stream that has not run dry, as often as its share.
  std::vector<GeneratorStream*> turns_;
  std::size_t turn_ = 0;
  std::int64_t groups_ = 0;
};

}  // namespace bagcheck
