// Bugs that BAGCHECK_SAMPLE_FAULTS switches on, to show that bagcheck finds them. A real backend
// has no use for this file.
#pragma once

#include <string>

namespace bagcheck::sample {

enum class Fault {
  SparseBackwardRaises,       // before pytorch/xla#7584
  NoBagBackwardKernel,        // before pytorch/pytorch#129691
  NoForwardOnlyKernel,        // before pytorch/xla#6951
  ScalarIndexBackwardRaises,  // before pytorch/pytorch#82809
  MaxStartsFromZero,          // as pytorch/xla#7588
  PaddingGetsGradient,
};

bool has_fault(Fault fault);

// What is wrong with the variable, or "". Faults are read while the library loads, where an
// exception would end the process.
const std::string& fault_error();

}  // namespace bagcheck::sample
