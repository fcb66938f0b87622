#include "kernels/conv/hip/tensor_maps.hpp"

namespace nnbench::conv_hip {

TensorMap dense_map(const BufferRef& buffer, DType dtype, const std::vector<Index>& shape, Index row_bytes) {
    TensorMap map{
        .buffer = buffer, .dtype = dtype, .shape = shape, .swizzle_bytes = static_cast<int>(row_bytes)};
    Index stride = size_of(dtype);
    for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis)
        map.stride_bytes.push_back(stride *= shape[axis]);
    map.box = {row_bytes / size_of(dtype)};
    return map;
}

TensorMap im2col_map(const Job& job, Index row_bytes, Index pixels) {
    const ConvShape& shape = job.shape;
    if (is_pointwise(shape)) {
        TensorMap map = dense_map(job.x, job.dtype, {shape.c, job.pixels()}, row_bytes);
        map.box.push_back(pixels / ceil_div(pixels, 256));
        return map;
    }
    const int outermost = has_depth(shape) ? 0 : 1;
    std::vector<Index> sizes{shape.c};
    for (int axis = 2; axis >= outermost; --axis) sizes.push_back(shape.axes[axis].in);
    sizes.push_back(shape.n);
    TensorMap map = dense_map(job.x, job.dtype, sizes, row_bytes);
    map.box.push_back(pixels);
    map.steps = {1};
    for (int axis = 2; axis >= outermost; --axis) {
        map.steps.push_back(shape.axes[axis].stride);
        map.lower_corner.push_back(static_cast<int>(-shape.axes[axis].pad));
        map.upper_corner.push_back(static_cast<int>(upper_corner(shape.axes[axis])));
    }
    map.steps.push_back(1);
    return map;
}

}  // namespace nnbench::conv_hip
