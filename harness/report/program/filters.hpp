#pragma once

#include "report/reproducer.hpp"
#include "report/template.hpp"

namespace bagcheck::program {

/// The filters of the reproducer templates. If the call `may_raise`, `exit_if_refused` makes an
/// error in its statements end the program with 0. If it is `deterministic`,
/// `repeat_if_deterministic` puts its statements in a loop.
TextFormat text_format(Language language, bool may_raise, bool deterministic = false);

}  // namespace bagcheck::program
