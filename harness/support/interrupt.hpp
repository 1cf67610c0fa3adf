#pragma once

namespace bagcheck {

/// From now on SIGINT, SIGTERM and SIGHUP ask the run to stop, so that it can still report.
void catch_interrupts();

bool interrupted();

}  // namespace bagcheck
