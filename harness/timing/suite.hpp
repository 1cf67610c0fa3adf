// What is timed: the lookups of real models, and the contrasts between which cliffs are sought.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "timing/workload.hpp"

namespace bagcheck::timing {

/// One thing in which two workloads differ. A value between the two ends gives one between them.
struct Contrast {
  std::string_view name;
  /// What a trigger says it with, if any feature can.
  std::optional<Feature> feature;
  std::int64_t from;
  std::int64_t to;
  std::function<void(Workload&, std::int64_t)> set;
  /// Gives both workloads the sizes that the contrast needs.
  std::function<void(Workload&)> resize = [](Workload&) {};

  Workload at(Workload workload, std::int64_t value) const {
    set(workload, value);
    return workload;
  }
};

/// Those that cliffs are most often behind come first.
std::span<const Contrast> contrasts();

/// The options among them that may choose another kernel.
std::span<const Contrast> kernel_options();

struct NamedWorkload {
  std::string name;
  Workload workload;
};

/// Each model with each pattern of indices. `plain` has a workload for each operator.
std::vector<NamedWorkload> model_workloads(std::span<const Workload> plain);

/// What the contrasts are applied to: each of `plain`, the usual kernels, and then random ones.
std::vector<NamedWorkload> base_workloads(std::span<const Workload> plain, int random_ones);

}  // namespace bagcheck::timing
