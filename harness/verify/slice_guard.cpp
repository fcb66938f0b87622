#include "harness/verify/slice_guard.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

namespace nnbench {
namespace {

/// Fewer elements than this may lie within their bounds of zero by chance.
constexpr Index least_band_elements = 32;

}  // namespace

SliceGuard::SliceGuard(TensorSpec spec) : spec_(std::move(spec)) {
    for (std::size_t axis = 0; axis < spec_.shape.size(); ++axis) {
        const Index size = spec_.shape[axis];
        const Index width = ceil_div(least_band_elements, spec_.elements() / size);
        for (Index begin = 0; size >= 2 * width && begin + width <= size; begin += width)
            open_bands_.push_back({axis, {begin, begin + 2 * width <= size ? begin + width : size}});
    }
}

SliceGuard::Seen SliceGuard::look_at(const Band& band, std::span<const double> values,
                                     std::span<const float> bounds) const {
    const Index stride = checked_product(std::span(spec_.shape).subspan(band.axis + 1));
    // A kernel may flush what the dtype barely holds.
    const double least_visible = std::max(format_of(spec_.dtype).smallest_normal, largest_residue);
    Seen seen = band.seen;
    for (Index block = 0; block < std::ssize(values); block += spec_.shape[band.axis] * stride) {
        const Index end = block + band.positions.end * stride;
        for (Index at = block + band.positions.begin * stride; at < end; ++at) {
            const double size = std::abs(values[at]);
            if (size > (bounds.empty() ? 0 : bounds[at])) return Seen::checked;
            if (std::isnan(size)) seen = std::max(seen, Seen::undefined);
            if (size > 2 * least_visible) seen = Seen::hidden_values;
        }
    }
    return seen;
}

void SliceGuard::add_trial(std::span<const double> values, std::span<const float> bounds) {
    for (Band& band : open_bands_) band.seen = look_at(band, values, bounds);
    std::erase_if(open_bands_, [](const Band& band) { return band.seen == Seen::checked; });
}

std::optional<SliceGuard::Finding> SliceGuard::unchecked() const {
    auto band = std::ranges::find_if(open_bands_, [](const Band& each) { return each.seen != Seen::zeros; });
    if (band == open_bands_.end()) return std::nullopt;
    Band whole = *band;
    for (++band; band != open_bands_.end() && band->axis == whole.axis && band->seen == whole.seen &&
                 band->positions.begin == whole.positions.end;
         ++band)
        whole.positions.end = band->positions.end;
    std::vector<std::string> axes(spec_.shape.size(), ":");
    axes[whole.axis] = fmt::format("{}:{}", whole.positions.begin, whole.positions.end);
    return Finding{fmt::format("{}[{}]", spec_.name, fmt::join(axes, ", ")), whole.seen == Seen::undefined};
}

}  // namespace nnbench
