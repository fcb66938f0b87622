#include "harness/verify/snapshot.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "harness/core/copy.hpp"

namespace nnbench {

Snapshot::Snapshot(TensorSpec spec)
    : spec_(std::move(spec)),
      bytes_(spec_.bytes()),
      first_(guard_bytes / size_of(spec_.dtype)),
      image_(std::make_shared<HostTensor>(
          TensorSpec{.dtype = spec_.dtype, .shape = {spec_.elements() + 2 * first_}})) {}

bool Snapshot::is_unwritten(Index index) const {
    const Index size = size_of(spec_.dtype);
    static constexpr std::array words{unwritten_word, unwritten_word};
    return std::memcmp(&bytes()[index * size], &std::as_bytes(std::span(words))[index * size % 2], size) == 0;
}

HostTensor Snapshot::to_tensor() const {
    HostTensor tensor(spec_);
    copy_on_all_cores(tensor.bytes().data(), bytes().data(), bytes_);
    return tensor;
}

Difference find_difference(std::span<const std::byte> one, std::span<const std::byte> other, DType dtype) {
    const Index size = size_of(dtype);
    Difference all{.first = max_index};
    std::mutex mutex;
    parallel_for(std::ssize(one), byte_grain, [&](Index begin, Index end) {
        if (std::memcmp(&one[begin], &other[begin], end - begin) == 0) return;
        Difference piece;
        for (Index at = begin; at < end; at += size) {
            if (std::memcmp(&one[at], &other[at], size) == 0) continue;
            if (piece.count++ == 0) piece.first = at / size;
            piece.last = at / size;
        }
        const std::scoped_lock lock(mutex);
        all = {all.count + piece.count, std::min(all.first, piece.first), std::max(all.last, piece.last)};
    });
    return all;
}

}  // namespace nnbench
