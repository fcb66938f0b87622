#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "harness/core/backend.hpp"
#include "harness/core/case.hpp"

namespace nnbench {

/// A vendor library's search: it times plans on buffers of its own, and keeps the fastest.
class FastestPlan {
public:
    FastestPlan(const Case& problem, Backend& backend);

    /// Whether it is the fastest so far. What running the plan throws passes through.
    bool offer(Plan plan);

    [[nodiscard]] const std::optional<Plan>& best() const { return best_; }

private:
    void bind(const std::string& name, Index bytes);

    Backend& backend_;
    std::map<std::string, std::unique_ptr<Buffer>> buffers_;
    Bindings bindings_;
    std::unique_ptr<Executable> nothing_;
    std::optional<Plan> best_;
    double best_us_ = std::numeric_limits<double>::infinity();
};

}  // namespace nnbench
