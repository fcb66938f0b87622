#pragma once

#include <algorithm>
#include <span>

#include "harness/core/tensor.hpp"

namespace nnbench::norm {

/// An input with a value for each channel or group, which some cases lack.
class OptionalInput {
public:
    OptionalInput(const Tensors& inputs, std::string_view name, double absent) : absent_(absent) {
        const auto found = inputs.find(name);
        if (found == inputs.end()) return;
        tensor_ = &found->second;
        format_ = format_of(tensor_->spec().dtype);
    }

    [[nodiscard]] double operator[](Index index) const {
        return tensor_ == nullptr ? absent_ : (*tensor_)[index];
    }
    void load(Index first, std::span<double> values) const {
        if (tensor_ == nullptr) {
            std::ranges::fill(values, absent_);
        } else {
            tensor_->load(first, values);
        }
    }
    [[nodiscard]] const NumberFormat& format() const { return format_; }

private:
    const HostTensor* tensor_ = nullptr;
    double absent_;
    NumberFormat format_ = format_of(DType::f32);
};

}  // namespace nnbench::norm
