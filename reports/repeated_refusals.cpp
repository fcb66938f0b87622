#include "reports/repeated_refusals.hpp"

#include <algorithm>
#include <ostream>
#include <vector>

namespace nnbench {

bool RepeatedRefusals::leave_out(std::ostream& out, std::span<const Result* const> of_one_case) {
    const auto has_run = [](const Result* result) { return result->verdict != Verdict::unsupported; };
    if (std::ranges::any_of(of_one_case, has_run)) return false;
    const std::size_t shown = kernels_and_reasons_.size();
    for (const Result* result : of_one_case) kernels_and_reasons_.emplace(result->kernel, result->reason);
    if (kernels_and_reasons_.size() > shown) return false;
    if (!std::exchange(has_said_so_, true))
        out << "\nFurther cases that are unsupported for a reason already shown are only in the reports.\n";
    return true;
}

bool RepeatedRefusals::leave_out(std::ostream& out, std::span<const Result> of_one_case) {
    std::vector<const Result*> results;
    for (const Result& result : of_one_case) results.push_back(&result);
    return leave_out(out, results);
}

}  // namespace nnbench
