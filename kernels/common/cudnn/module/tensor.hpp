#pragma once

#include "harness/core/format.hpp"
#include "kernels/common/cudnn/module/descriptor.hpp"

namespace nnbench::cudnn {

constexpr cudnnDataType_t data_type(DType dtype) {
    switch (dtype) {
        case DType::f16:
            return CUDNN_DATA_HALF;
        case DType::bf16:
            return CUDNN_DATA_BFLOAT16;
        case DType::f32:
            return CUDNN_DATA_FLOAT;
        case DType::i32:
        case DType::i64:
        case DType::boolean:
            break;
    }
    std::unreachable();
}

/// A scalar lies on the host, and what passes between fused operations lies nowhere.
enum class Storage { device, host, none };

inline Descriptor make_tensor(std::int64_t id, Storage storage, cudnnDataType_t type,
                              const std::vector<std::int64_t>& sizes,
                              const std::vector<std::int64_t>& strides) {
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
        .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes)
        .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides)
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64,
             std::int64_t{storage == Storage::host ? 4 : 32})
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, static_cast<char>(storage == Storage::none))
        .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, static_cast<char>(storage == Storage::host))
        .finalize("a tensor");
}

}  // namespace nnbench::cudnn
