#include "harness/verify/arena.hpp"

#include <fmt/format.h>

#include "harness/verify/expectation.hpp"

namespace nnbench {
namespace {

constexpr Index most_shared_bytes = Index{4} << 20;

constexpr const char* fill_word_name = "fill word";

std::optional<Failure> check_unchanged(const Snapshot& now, const HostTensor& before) {
    const TensorSpec& spec = now.spec();
    const Difference change = find_difference(now.bytes(), before.bytes(), spec.dtype);
    if (change.count == 0) return std::nullopt;
    return Failure{
        .check = check::memory,
        .tensor = spec.name,
        .wrong_elements = change.count,
        .checked_elements = spec.elements(),
        .worst = WorstElement{spec.coordinates(change.first), now[change.first], before[change.first]},
        .pattern = fmt::format("the input {} was overwritten", spec.name)};
}

}  // namespace

Arena::Arena(Backend& backend, const Case& problem) : backend_(backend) {
    std::vector<TensorSpec> specs = problem.tensors;
    // Stand-ins are nothing but guard bands: reading one gives NaN, and writing it is caught.
    std::vector<std::string> stand_ins = problem.operation->optional_tensors();
    stand_ins.emplace_back(workspace_name);
    for (const std::string& name : stand_ins) {
        if (!problem.has_tensor(name)) specs.push_back({.name = name, .dtype = problem.dtype, .shape = {0}});
    }

    Index room = 0;
    for (const TensorSpec& spec : specs) room += GuardedBuffer::room(spec);
    if (room <= most_shared_bytes) {
        shared_ = backend.allocate(room);
        image_.resize(room);
    }
    for (Index start = 0; const TensorSpec& spec : specs) {
        tensors_.push_back(shared_ ? GuardedBuffer(shared_, start, spec) : GuardedBuffer(backend, spec));
        start += GuardedBuffer::room(spec);
    }
    for (const GuardedBuffer& tensor : tensors_) bindings_[tensor.spec().name] = tensor.view();
    add_scratch(fill_word_name, 4);
}

BufferView Arena::add_scratch(const std::string& name, Index bytes) {
    if (!bindings_.contains(name))
        bindings_[name] = {scratch_.emplace_back(backend_.allocate(bytes)).get(), 0, bytes};
    return bindings_.at(name);
}

void Arena::load(const Tensors& inputs) {
    for (GuardedBuffer& tensor : tensors_) {
        const auto input = inputs.find(tensor.spec().name);
        if (input != inputs.end() && (loaded_ != &inputs || tensor.spec().role == Role::state))
            tensor.write(input->second);
    }
    loaded_ = &inputs;
}

std::vector<TensorSpec> Arena::inputs() const {
    std::vector<TensorSpec> specs;
    for (const GuardedBuffer& tensor : tensors_) {
        if (tensor.spec().is_read() && tensor.spec().elements() > 0) specs.push_back(tensor.spec());
    }
    return specs;
}

std::vector<Step> Arena::fill_outputs(std::uint32_t word) const {
    std::vector<Step> steps;
    for (const GuardedBuffer& tensor : tensors_) {
        const TensorSpec& spec = tensor.spec();
        if (spec.role != Role::output) continue;
        // A fill takes whole words, which an odd number of halves is not.
        const Index tail = spec.bytes() % 4;
        const Index body = spec.bytes() - tail;
        if (body > 0) steps.emplace_back(Fill{{spec.name}, body, word});
        if (tail == 0) continue;
        steps.emplace_back(Fill{{fill_word_name}, 4, word});
        steps.emplace_back(Copy{{fill_word_name}, {spec.name, body}, tail});
    }
    return steps;
}

Observation Arena::observe() {
    Observation seen;
    if (shared_) shared_->read(0, image_);
    for (const GuardedBuffer& tensor : tensors_) {
        const TensorSpec& spec = tensor.spec();
        Snapshot snapshot = tensor.read(image_);
        if (!seen.stray_write) seen.stray_write = tensor.check_guards(snapshot);
        if (spec.is_written()) {
            seen.outputs.emplace(spec.name, std::move(snapshot));
        } else if (!seen.stray_write && spec.elements() > 0) {
            seen.stray_write = check_unchanged(snapshot, loaded_->at(spec.name));
        }
    }
    if (seen.stray_write) {
        // The next kernel must not inherit the damage.
        for (GuardedBuffer& tensor : tensors_) tensor.paint_guards();
        forget_inputs();
    }
    return seen;
}

}  // namespace nnbench
