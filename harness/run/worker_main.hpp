#pragma once

#include <string>

#include "harness/core/registry.hpp"

namespace nnbench {

/// The first argument of a worker process. The device's name and the manifests' paths follow.
inline constexpr const char* worker_flag = "--worker";

/// Executes commands from the standard input until it closes, and answers on the standard output.
[[noreturn]] void serve_as_worker(const std::string& device_name,
                                  const std::function<Registry()>& make_registry);

}  // namespace nnbench
