#include "harness/suites/edge/variant_search.hpp"

#include <algorithm>
#include <cmath>

namespace nnbench {

Point ragged_point_with(const std::string& variant, Point example, const ShapeSpace& space,
                        KernelProbe& probe) {
    const auto lower = [&](const Quantity& size, double value) {
        Point point = example;
        size.set(point, value);
        if (space.mend) space.mend(point);
        if (value < 1 || size.get(point) >= size.get(example) || std::isinf(space.cost(point))) return false;
        const auto plan = probe.plan(point);
        if (!plan || !std::ranges::contains(plan->variants, variant)) return false;
        example = point;
        return true;
    };
    std::vector<const Quantity*> sizes;
    for (const Quantity& quantity : space.quantities) {
        if (quantity.kind == Quantity::Kind::size && !quantity.classes.fine.empty())
            sizes.push_back(&quantity);
    }
    // Planning a tuned kernel is slow, so this halves, and does not try value after value. It stops above 1,
    // where an axis could hide a wrong stride.
    for (bool has_shrunk = true; has_shrunk;) {
        has_shrunk = false;
        for (const Quantity* size : sizes) {
            const double value = size->get(example);
            if (value >= 4) has_shrunk = lower(*size, std::floor(value / 2)) || has_shrunk;
        }
    }
    for (const Quantity* size : sizes) {
        const double value = size->get(example);
        if (value < 8 || std::fmod(value, 8) != 0) continue;
        // Large tiles mostly see whole vectors, so a tail of those comes first.
        for (const double cut : {value > 32 ? 8 : 1, 1, 4}) {
            if (lower(*size, value - cut)) break;
        }
    }
    return example;
}

}  // namespace nnbench
