#pragma once

namespace nnbench {

/// Lowers the priority of the calling thread, and of those that it starts, where the system allows.
void yield_to_other_threads(int niceness);

}  // namespace nnbench
