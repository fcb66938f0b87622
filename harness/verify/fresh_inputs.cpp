#include "harness/verify/fresh_inputs.hpp"

#include <limits>
#include <random>

namespace nnbench {
namespace {

constexpr const char* keys_name = "variation keys";

/// A placed tensor's variation is made dense first, so that it does not depend on the placement.
BufferRef varied_copy_of(const TensorSpec& tensor) {
    return {"varied " + tensor.name};
}

}  // namespace

FreshInputs::FreshInputs(Arena& arena, const Tensors& originals, VariationKind kind)
    : arena_(arena), tensors_(arena.inputs()), keys_(arena.add_scratch(keys_name, sizeof(KeySequence))) {
    arena.keep_originals(originals);
    for (const GuardedBuffer* tensor : tensors_) {
        const TensorSpec& spec = tensor->spec();
        kinds_[spec.name] = variation_kind_for(originals.at(spec.name), kind);
        if (tensor->placement())
            arena.add_scratch(varied_copy_of(spec).name, round_up(spec.bytes(), variation_vector_bytes));
    }
    write_keys(std::numeric_limits<std::uint32_t>::max(), 0);
}

std::vector<Step> FreshInputs::steps(bool leave_in_cache) const {
    const DeviceInfo& device = arena_.backend().info();
    std::vector<Step> all{next_key_launch({keys_name}, device)};
    for (const GuardedBuffer* tensor : tensors_) {
        const TensorSpec& spec = tensor->spec();
        const BufferRef original = Arena::original_of(spec);
        const std::optional<VariationKind> kind = kinds_.at(spec.name);
        if (!kind) {
            all.push_back(arena_.copy_into(*tensor, original));
            continue;
        }
        const BufferRef varied = tensor->placement() ? varied_copy_of(spec) : BufferRef{spec.name};
        if (kind == VariationKind::resampled) all.emplace_back(Copy{original, varied, spec.bytes()});
        all.emplace_back(vary_launch(original, varied, spec, {keys_name}, *kind, device));
        if (tensor->placement()) all.push_back(arena_.copy_into(*tensor, varied));
    }
    if (!leave_in_cache) return all;
    // The originals have just passed through the cache too, and may have pushed the inputs out.
    for (const GuardedBuffer* tensor : tensors_) {
        const BufferRef aligned{Arena::room_of(tensor->spec()).name, guard_bytes};
        const Index offset = tensor->view().offset - tensor->whole_room().offset - guard_bytes;
        all.emplace_back(prefetch_launch(aligned, offset + tensor->view().bytes, {keys_name}, device));
    }
    return all;
}

void FreshInputs::schedule_check(std::uint32_t key, Index other_runs) {
    write_keys(static_cast<std::uint32_t>(other_runs), key);
}

void FreshInputs::write_keys(std::uint32_t counted_keys, std::uint32_t last_key) {
    const KeySequence keys{
        .counter = std::random_device()(), .counted_keys = counted_keys, .last_key = last_key};
    keys_.buffer->write(0, std::as_bytes(std::span(&keys, 1)));
}

std::vector<Step> fresh_input_programs(bool leave_in_cache, const DeviceInfo& device) {
    std::vector<Step> steps{next_key_launch({}, device),
                            vary_launch({}, {}, {}, {}, VariationKind::kept_signs, device)};
    if (leave_in_cache) steps.emplace_back(prefetch_launch({}, 1, {}, device));
    return steps;
}

}  // namespace nnbench
