#include "references/projection.hpp"

#include <algorithm>
#include <future>
#include <mutex>

#include "harness/core/parallel.hpp"

namespace nnbench {
namespace {

constexpr Index projection_block = 4096;

std::vector<double> projection_weights(Index length, Noise noise) {
    constexpr Index largest = 1024;
    std::vector<double> weights(length);
    for (Index at = 0; at < length; ++at) {
        const Index draw = noise.integer(at, -largest, largest - 1);
        weights[at] = static_cast<double>(draw < 0 ? draw : draw + 1);
    }
    return weights;
}

std::vector<double> projected_output(const OutputMatrix& shape, std::span<const double> weights,
                                     const ElementReader& read) {
    const Index strips = ceil_div(shape.inner, projection_block);
    // Whole slices follow each other in memory, so one read takes several.
    const Index slices = std::max<Index>(projection_block / shape.inner, 1);
    const Index grain = ceil_div(element_grain, shape.length * std::min(shape.inner, projection_block));
    std::vector<double> sums(shape.outer * shape.inner);
    parallel_for(shape.outer * strips, grain, [&](Index begin, Index end) {
        std::vector<double> values(projection_block);
        for (Index task = begin; task < end; ++task) {
            const Index outer = task / strips;
            const Index first = task % strips * projection_block;
            const Index width = std::min(projection_block, shape.inner - first);
            double* const own = &sums[outer * shape.inner + first];
            for (Index at = 0; at < shape.length; at += slices) {
                const Index count = std::min(slices, shape.length - at);
                read((outer * shape.length + at) * shape.inner + first,
                     std::span(values).first(count * width));
                for (Index slice = 0; slice < count; ++slice) {
                    for (Index i = 0; i < width; ++i)
                        own[i] += weights[at + slice] * values[slice * width + i];
                }
            }
        }
    });
    return sums;
}

void add_mismatches_of_line(const OutputMatrix& shape, Index line, const ElementReader& read,
                            const std::function<double(Index)>& element, std::vector<Mismatch>& found) {
    const Index first = line / shape.inner * shape.length * shape.inner + line % shape.inner;
    std::mutex mutex;
    parallel_for(shape.length, 16, [&](Index begin, Index end) {
        for (Index at = begin; at < end; ++at) {
            Mismatch candidate{.index = first + at * shape.inner};
            read(candidate.index, {&candidate.value, 1});
            candidate.expected = element(candidate.index);
            if (candidate.value == candidate.expected) continue;
            const std::scoped_lock lock(mutex);
            found.push_back(candidate);
        }
    });
}

}  // namespace

decltype(Expected::find_mismatches) projection_check(OutputMatrix shape, Noise noise, Projector project,
                                                     std::function<double(Index)> element) {
    struct Truth {
        std::vector<double> weights;
        std::vector<double> sums;
    };
    const std::shared_future<Truth> truth =
        std::async(std::launch::deferred, [=, project = std::move(project)] {
            Truth made{.weights = projection_weights(shape.length, noise.stream("projection"))};
            made.sums = project(made.weights);
            return made;
        });
    return [shape, truth, element = std::move(element)](const ElementReader& read) {
        constexpr int most_lines = 4;
        const std::vector<double> sums = projected_output(shape, truth.get().weights, read);
        std::vector<Mismatch> found;
        for (Index line = 0, examined = 0; line < std::ssize(sums) && examined < most_lines; ++line) {
            if (sums[line] == truth.get().sums[line]) continue;
            add_mismatches_of_line(shape, line, read, element, found);
            ++examined;
        }
        std::ranges::sort(found, {}, &Mismatch::index);
        return found;
    };
}

}  // namespace nnbench
