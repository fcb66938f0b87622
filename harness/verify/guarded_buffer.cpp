#include "harness/verify/guarded_buffer.hpp"

#include <cstring>

#include <fmt/format.h>

#include "harness/verify/expectation.hpp"

namespace nnbench {
namespace {

std::string count_of_elements(Index count) {
    return fmt::format("{} element{}", count, count == 1 ? "" : "s");
}

}  // namespace

GuardedBuffer::GuardedBuffer(Backend& backend, const TensorSpec& spec)
    : GuardedBuffer(backend.allocate(room(spec)), 0, spec) {}

GuardedBuffer::GuardedBuffer(std::shared_ptr<Buffer> buffer, Index start, TensorSpec spec)
    : spec_(std::move(spec)),
      buffer_(std::move(buffer)),
      start_(start),
      band_(guard_bytes / 4, spec_.is_written() ? unwritable_word : unreadable_word) {
    paint_guards();
}

void GuardedBuffer::paint_guards() {
    buffer_->write(start_, std::as_bytes(std::span(band_)));
    buffer_->write(start_ + guard_bytes + spec_.bytes(), std::as_bytes(std::span(band_)));
}

void GuardedBuffer::write(const HostTensor& tensor) {
    buffer_->write(start_ + guard_bytes, tensor.bytes());
}

Snapshot GuardedBuffer::read(std::span<const std::byte> image) const {
    Snapshot snapshot(spec_);
    const auto bytes = snapshot.with_guards();
    if (image.empty()) {
        buffer_->read(start_, bytes);
    } else {
        std::memcpy(bytes.data(), &image[start_], bytes.size());
    }
    return snapshot;
}

std::optional<Failure> GuardedBuffer::check_guards(const Snapshot& snapshot) const {
    return check_bands(snapshot.guard_before(), snapshot.guard_after());
}

std::optional<Failure> GuardedBuffer::check_guards() const {
    HostArray<std::byte> before(guard_bytes);
    HostArray<std::byte> after(guard_bytes);
    buffer_->read(start_, before);
    buffer_->read(start_ + guard_bytes + spec_.bytes(), after);
    return check_bands(before, after);
}

std::optional<Failure> GuardedBuffer::check_bands(std::span<const std::byte> before,
                                                  std::span<const std::byte> after) const {
    const auto band = std::as_bytes(std::span(band_));
    const Index band_elements = guard_bytes / size_of(spec_.dtype);
    const Difference over = find_difference(after, band, spec_.dtype);
    const Difference under = find_difference(before, band, spec_.dtype);
    if (over.count + under.count == 0) return std::nullopt;

    const Index count = over.count > 0 ? over.count : under.count;
    const Index reach = over.count > 0 ? over.last + 1 : band_elements - under.first;
    std::string pattern = fmt::format("wrote {} {} of {}", count_of_elements(count),
                                      over.count > 0 ? "past the end" : "before the start", spec_.name);
    if (reach != count) pattern += fmt::format(", up to {} away", reach);
    return Failure{.check = check::memory,
                   .tensor = spec_.name,
                   .wrong_elements = over.count + under.count,
                   .pattern = pattern};
}

}  // namespace nnbench
