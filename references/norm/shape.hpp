#pragma once

#include <algorithm>

#include "harness/core/case.hpp"

namespace nnbench::norm {

/// The shape of any normalisation. Layer and RMS norm have a single group and a single position:
/// their rows are the samples, and their columns the channels.
struct Shape {
    Index samples = 0;
    Index channels = 0;
    Index spatial = 0;
    Index groups = 0;  ///< In each sample.
    /// Also true with a single position, where the two layouts are the same.
    bool channels_last = true;
    double eps = 0;

    [[nodiscard]] Index group_channels() const { return channels / groups; }
    [[nodiscard]] Index group_size() const { return group_channels() * spatial; }
    [[nodiscard]] Index sample_size() const { return channels * spatial; }
    [[nodiscard]] Index total_groups() const { return samples * groups; }
    [[nodiscard]] Index elements() const { return samples * sample_size(); }
    [[nodiscard]] bool is_layer() const { return groups == 1 && spatial == 1; }
    [[nodiscard]] bool has_contiguous_groups() const { return !channels_last || groups == 1 || spatial == 1; }
    /// How many elements of a group lie side by side.
    [[nodiscard]] Index run_size() const { return has_contiguous_groups() ? group_size() : group_channels(); }
};

inline Shape shape_of(const Case& problem) {
    const double eps = problem.value("eps");
    if (problem.layout == Layout::none) return {problem.size("rows"), problem.size("cols"), 1, 1, true, eps};
    const Index spatial = problem.size("spatial");
    return {.samples = problem.size("n"),
            .channels = problem.size("c"),
            .spatial = spatial,
            .groups = problem.size("groups"),
            .channels_last = problem.layout == Layout::last || spatial == 1,
            .eps = eps};
}

/// Walks x in memory order, with no division after the first element.
class Cursor {
public:
    Cursor(const Shape& shape, Index element)
        : shape_(shape),
          group_channels_(shape.group_channels()),
          sample_(element / shape.sample_size()),
          channel_((shape.channels_last ? element : element / shape.spatial) % shape.channels),
          position_((shape.channels_last ? element / shape.channels : element) % shape.spatial),
          group_(channel_ / group_channels_) {}

    [[nodiscard]] Index channel() const { return channel_; }
    /// Counted over all samples: the number of the element within its channel.
    [[nodiscard]] Index row() const { return sample_ * shape_.spatial + position_; }
    /// Counted over all samples, as in `mean` and `rstd`.
    [[nodiscard]] Index group() const { return sample_ * shape_.groups + group_; }
    /// The element's number within its group, counted channels first.
    [[nodiscard]] Index member() const {
        return (channel_ - group_ * group_channels_) * shape_.spatial + position_;
    }

    /// The same in memory order.
    [[nodiscard]] Index place() const {
        return shape_.channels_last ? position_ * group_channels_ + channel_ - group_ * group_channels_
                                    : member();
    }

    void advance() {
        if (shape_.channels_last ? channel_wraps() && position_wraps() : position_wraps() && channel_wraps())
            ++sample_;
    }

private:
    bool position_wraps() {
        if (++position_ < shape_.spatial) return false;
        position_ = 0;
        return true;
    }

    bool channel_wraps() {
        if (++channel_ < (group_ + 1) * group_channels_) return false;
        if (++group_ < shape_.groups) return false;
        channel_ = group_ = 0;
        return true;
    }

    Shape shape_;
    Index group_channels_;
    Index sample_;
    Index channel_;
    Index position_;
    Index group_;
};

/// Calls `use(group, first, size)` for each run of elements in [begin, end) that share a group.
template <typename Use>
void for_each_run(const Shape& shape, Index begin, Index end, const Use& use) {
    const Index run = shape.run_size();
    Index group = Cursor(shape, begin).group();
    Index sample_end_group = (group / shape.groups + 1) * shape.groups;
    for (Index stop = (begin / run + 1) * run; begin < end; begin = stop, stop += run) {
        use(group, begin, std::min(stop, end) - begin);
        if (++group < sample_end_group) continue;
        // With channels last, a sample's groups come round again at each position.
        if (stop % shape.sample_size() == 0) {
            sample_end_group += shape.groups;
        } else {
            group -= shape.groups;
        }
    }
}

}  // namespace nnbench::norm
