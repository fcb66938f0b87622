#include "harness/suites/edge/pair_coverage.hpp"

#include <algorithm>

namespace nnbench {

PairCoverage::PairCoverage(const ShapeSpace& space, Resolution resolution)
    : space_(&space), resolution_(resolution) {
    for (std::size_t quantity = 0; quantity < space.quantities.size(); ++quantity) {
        const KeyClasses& classes = space.quantities[quantity].classes;
        const std::vector<Range>& ranges = resolution == Resolution::coarse ? classes.coarse : classes.fine;
        if (ranges.empty()) continue;
        keys_.emplace_back();
        for (const Range& range : ranges) {
            keys_.back().push_back(classes_.size());
            classes_.push_back({quantity, range});
        }
    }
    met_.resize(classes_.size() * classes_.size());
}

std::vector<std::size_t> PairCoverage::classes_of(const Point& point) const {
    std::vector<std::size_t> found;
    for (const auto& key : keys_) {
        const Quantity& quantity = space_->quantities[classes_[key.front()].quantity];
        if (quantity.needs && !space_->holds(*quantity.needs, point)) continue;
        const double value = quantity.get(point);
        const auto own =
            std::ranges::find_if(key, [&](std::size_t each) { return classes_[each].range.contains(value); });
        if (own != key.end()) found.push_back(*own);
    }
    return found;
}

bool PairCoverage::would_gain(const Point& point) const {
    const auto present = classes_of(point);
    return std::ranges::any_of(present, [&](std::size_t first) {
        return std::ranges::any_of(present, [&](std::size_t second) { return !have_met(first, second); });
    });
}

void PairCoverage::add(const Point& point) {
    const auto present = classes_of(point);
    for (const std::size_t first : present) {
        for (const std::size_t second : present) met_[first * classes_.size() + second] = true;
    }
}

}  // namespace nnbench
