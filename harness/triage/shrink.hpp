#pragma once

#include <cstdint>
#include <functional>

#include "core/case.hpp"

namespace bagcheck {

/// Whether its tensors are so large that a run of it takes a good part of a second.
bool is_slow_to_run(const Case& test_case);

/// Walks to a case none of whose shrinks still fails, with at most `attempts` calls of `fails`.
/// It also ends once `give_up` says so.
Case shrink(const Case& start, const std::function<bool(const Case&)>& fails, std::int64_t attempts,
            const std::function<bool()>& give_up);

}  // namespace bagcheck
