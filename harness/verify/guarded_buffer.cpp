#include "harness/verify/guarded_buffer.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/ranges.h>

#include "harness/core/copy.hpp"
#include "harness/timing/probes/scatter.hpp"
#include "harness/verify/expectation.hpp"

namespace nnbench {
namespace {

std::string count_of_elements(Index count) {
    return fmt::format("{} element{}", count, count == 1 ? "" : "s");
}

Index front_bytes_of(const TensorSpec& spec, const std::optional<Placement>& placement) {
    return guard_bytes + (placement ? placement->offset * size_of(spec.dtype) : 0);
}

Index extent_bytes_of(const TensorSpec& spec, const std::optional<Placement>& placement) {
    return placement ? placement->extent(spec.shape) * size_of(spec.dtype) : spec.bytes();
}

}  // namespace

GuardedBuffer::GuardedBuffer(std::shared_ptr<Buffer> buffer, Index start, TensorSpec spec,
                             std::optional<Placement> placement)
    : spec_(std::move(spec)),
      placement_(std::move(placement)),
      buffer_(std::move(buffer)),
      start_(start),
      front_bytes_(front_bytes_of(spec_, placement_)),
      extent_bytes_(extent_bytes_of(spec_, placement_)),
      band_(painted(front_bytes_)) {
    paint_guards();
}

Index GuardedBuffer::room(const TensorSpec& spec, const std::optional<Placement>& placement) {
    return round_up(front_bytes_of(spec, placement) + extent_bytes_of(spec, placement) + guard_bytes, 256);
}

std::uint32_t GuardedBuffer::guard_word() const {
    return spec_.is_written() ? unwritable_word : unreadable_word;
}

HostArray<std::byte> GuardedBuffer::painted(Index bytes) const {
    HostArray<std::byte> memory(bytes);
    auto* const halves = reinterpret_cast<std::uint16_t*>(memory.data());
    parallel_for(bytes / 2, byte_grain, [&](Index begin, Index end) {
        std::fill(halves + begin, halves + end, static_cast<std::uint16_t>(guard_word()));
    });
    return memory;
}

void GuardedBuffer::paint_guards() {
    if (placement_) {
        buffer_->write(start_, painted(front_bytes_ + extent_bytes_ + guard_bytes));
        return;
    }
    buffer_->write(start_, band_);
    buffer_->write(start_ + front_bytes_ + extent_bytes_, band_);
}

void GuardedBuffer::write(const HostTensor& tensor) {
    if (!placement_) {
        buffer_->write(start_ + front_bytes_, tensor.bytes());
        return;
    }
    HostArray<std::byte> extent = painted(extent_bytes_);
    scatter(tensor.bytes().data(), extent.data(), spec_, *placement_);
    buffer_->write(start_ + front_bytes_, extent);
}

GuardedBuffer::Contents GuardedBuffer::read(std::span<const std::byte> image) const {
    Snapshot snapshot(spec_);
    HostArray<std::byte> placed(placement_ ? front_bytes_ + extent_bytes_ + guard_bytes : 0);
    const std::span<std::byte> all = placement_ ? placed : snapshot.with_guards();
    if (image.empty()) {
        buffer_->read(start_, all);
    } else {
        std::memcpy(all.data(), &image[start_], all.size());
    }
    auto stray_write = check_bands(all.first(front_bytes_), all.last(guard_bytes));
    if (placement_) {
        gather(&all[front_bytes_], &snapshot.with_guards()[guard_bytes], spec_, *placement_);
        if (!stray_write) stray_write = check_gaps(all.subspan(front_bytes_, extent_bytes_), *placement_);
    }
    return {std::move(snapshot), std::move(stray_write)};
}

std::optional<Failure> GuardedBuffer::check_guards() const {
    HostArray<std::byte> before(front_bytes_);
    HostArray<std::byte> after(guard_bytes);
    buffer_->read(start_, before);
    buffer_->read(start_ + front_bytes_ + extent_bytes_, after);
    return check_bands(before, after);
}

std::optional<Failure> GuardedBuffer::check_bands(std::span<const std::byte> before,
                                                  std::span<const std::byte> after) const {
    const Difference over = find_difference(after, band_, spec_.dtype);
    const Difference under = find_difference(before, band_, spec_.dtype);
    if (over.count + under.count == 0) return std::nullopt;

    const Index count = over.count > 0 ? over.count : under.count;
    const Index reach = over.count > 0 ? over.last + 1 : front_bytes_ / size_of(spec_.dtype) - under.first;
    std::string pattern = fmt::format("wrote {} {} of {}", count_of_elements(count),
                                      over.count > 0 ? "past the end" : "before the start", spec_.name);
    if (reach != count) pattern += fmt::format(", up to {} away", reach);
    return Failure{.check = check::memory,
                   .tensor = spec_.name,
                   .wrong_elements = over.count + under.count,
                   .pattern = pattern};
}

std::optional<Failure> GuardedBuffer::check_gaps(std::span<std::byte> extent,
                                                 const Placement& placement) const {
    if (extent_bytes_ == spec_.bytes()) return std::nullopt;
    broadcast(band_.data(), extent.data(), spec_, placement);
    const Difference written = find_difference(extent, painted(extent_bytes_), spec_.dtype);
    if (written.count == 0) return std::nullopt;
    return Failure{.check = check::memory,
                   .tensor = spec_.name,
                   .wrong_elements = written.count,
                   .pattern = fmt::format(
                       "wrote {} into the gaps of {}, whose strides are {}, first at offset {}",
                       count_of_elements(written.count), spec_.name, placement.strides, written.first)};
}

}  // namespace nnbench
