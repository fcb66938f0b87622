#pragma once

#include <filesystem>
#include <span>

#include "harness/core/tensor.hpp"

namespace nnbench {

/// NumPy's .npy format, version 1.0, in the tensor's own dtype and shape.
void write_npy(const std::filesystem::path& path, const HostTensor& tensor);
void write_npy(const std::filesystem::path& path, std::span<const Index> shape,
               std::span<const double> values);

/// Reads float16, float32 or float64, in either byte order and either axis order, and rounds it to the
/// tensor's dtype. Axes of size 1 may be added or left out. Throws RequestError with the path for any other
/// shape or type, a damaged file, or a value that is not finite in that dtype.
HostTensor read_npy(const std::filesystem::path& path, const TensorSpec& spec);

}  // namespace nnbench
