#include "harness/verify/fresh_inputs.hpp"

#include <limits>
#include <random>

namespace nnbench {
namespace {

constexpr const char* keys_name = "variation keys";

BufferRef original_of(const TensorSpec& tensor) {
    return {"original " + tensor.name};
}

std::vector<Step> variation_steps(std::span<const TensorSpec> tensors, Signs signs, bool leave_in_cache,
                                  const DeviceInfo& device) {
    std::vector<Step> steps{next_key_launch({keys_name}, device)};
    for (const TensorSpec& tensor : tensors)
        steps.emplace_back(vary_launch(original_of(tensor), tensor, {keys_name}, signs, device));
    // The originals have just passed through the cache too, and may have pushed the inputs out.
    for (const TensorSpec& tensor : tensors) {
        if (leave_in_cache) steps.emplace_back(prefetch_launch(tensor, {keys_name}, device));
    }
    return steps;
}

}  // namespace

FreshInputs::FreshInputs(Arena& arena, Signs signs)
    : arena_(arena),
      signs_(signs),
      tensors_(arena.inputs()),
      keys_(arena.add_scratch(keys_name, sizeof(KeySequence))) {
    std::vector<Step> save;
    for (const TensorSpec& tensor : tensors_) {
        const BufferRef original = original_of(tensor);
        const Index padded = round_up(tensor.bytes(), variation_vector_bytes);
        arena.add_scratch(original.name, padded);
        save.emplace_back(Fill{{original.name, padded - variation_vector_bytes}, variation_vector_bytes, 0});
        save.emplace_back(Copy{{tensor.name}, original, tensor.bytes()});
    }
    run(save);
    write_keys(std::numeric_limits<std::uint32_t>::max(), 0);
}

std::vector<Step> FreshInputs::steps(bool leave_in_cache) const {
    return variation_steps(tensors_, signs_, leave_in_cache, arena_.backend().info());
}

void FreshInputs::schedule_check(std::uint32_t key, Index other_runs) {
    write_keys(static_cast<std::uint32_t>(other_runs), key);
}

void FreshInputs::restore() {
    std::vector<Step> copies;
    copies.reserve(tensors_.size());
    for (const TensorSpec& tensor : tensors_)
        copies.emplace_back(Copy{original_of(tensor), {tensor.name}, tensor.bytes()});
    run(copies);
}

void FreshInputs::write_keys(std::uint32_t counted_keys, std::uint32_t last_key) {
    const KeySequence keys{
        .counter = std::random_device()(), .counted_keys = counted_keys, .last_key = last_key};
    keys_.buffer->write(0, std::as_bytes(std::span(&keys, 1)));
}

void FreshInputs::run(const std::vector<Step>& steps) const {
    Backend& backend = arena_.backend();
    backend.run(std::array{backend.prepare(steps, arena_.bindings()).get()});
}

std::vector<Step> fresh_input_programs(bool leave_in_cache, const DeviceInfo& device) {
    return variation_steps(std::array{TensorSpec{.shape = {1}}}, Signs::kept, leave_in_cache, device);
}

}  // namespace nnbench
