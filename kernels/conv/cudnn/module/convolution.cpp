#include <array>
#include <limits>
#include <utility>

#include "kernels/common/cudnn/module/search.hpp"
#include "references/algorithms.hpp"
#include "references/conv/direction.hpp"
#include "references/conv/shape.hpp"

namespace nnbench::cudnn {
namespace {

enum TensorId : std::int64_t { x_id, w_id, y_id, bias_id, sum_id };

using Sizes = std::vector<std::int64_t>;

/// cuDNN lists axes channels first whatever the layout, which only the strides tell.
struct Extents {
    Extents(Index outer, Index channels, const Sizes& spatial, Layout layout) : sizes{outer, channels} {
        sizes.insert(sizes.end(), spatial.begin(), spatial.end());
        strides.resize(sizes.size());
        Index stride = layout == Layout::last ? channels : 1;
        for (std::size_t axis = sizes.size() - 1; axis >= 2; --axis) {
            strides[axis] = stride;
            stride *= sizes[axis];
        }
        strides[1] = layout == Layout::last ? 1 : stride;
        strides[0] = layout == Layout::last ? stride : stride * channels;
    }

    Sizes sizes;
    Sizes strides;
};

class Geometry {
public:
    explicit Geometry(const Case& problem)
        : shape_(ConvShape::of(problem)),
          axes_(shape_.axes.end() - (std::ssize(problem.tensors.front().shape) - 2), shape_.axes.end()) {
        // Fewer engines take uneven padding, and with a stride some of it is never read.
        for (ConvAxis& axis : axes_) {
            const Index slack = axis.in + 2 * axis.pad - axis.dilation * (axis.filter - 1) - 1;
            if (slack >= 0 && slack / axis.stride + 1 == axis.out) axis.pad_end = axis.pad;
        }
    }

    [[nodiscard]] Sizes each(Index ConvAxis::* member) const {
        Sizes values;
        values.reserve(axes_.size());
        for (const ConvAxis& axis : axes_) values.push_back(axis.*member);
        return values;
    }

    [[nodiscard]] Extents x() const { return {shape_.n, shape_.c, each(&ConvAxis::in), shape_.layout}; }
    /// cuDNN infers the groups from the filter's channels.
    [[nodiscard]] Extents w() const {
        return {shape_.k, shape_.channels_per_group(), each(&ConvAxis::filter), shape_.layout};
    }
    [[nodiscard]] Extents y() const { return {shape_.n, shape_.k, each(&ConvAxis::out), shape_.layout}; }
    [[nodiscard]] Extents bias(const Extents& of) const {
        return {1, of.sizes[1], Sizes(axes_.size(), 1), shape_.layout};
    }

private:
    ConvShape shape_;
    std::vector<ConvAxis> axes_;
};

Descriptor tensor(TensorId id, DType dtype, const Extents& extents) {
    return make_tensor(id, id == sum_id ? Storage::none : Storage::device, data_type(dtype), extents.sizes,
                       extents.strides);
}

/// What cuDNN calls the parts of one direction's operation.
struct OperationNames {
    cudnnBackendDescriptorType_t type;
    Descriptor::Name x, w, y, settings, alpha, beta;
};

OperationNames operation_names(ConvDirection direction) {
    switch (direction) {
        case ConvDirection::forward:
            return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
        case ConvDirection::dgrad:
            return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
        case ConvDirection::wgrad:
            return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};
    }
    std::unreachable();
}

/// `tensors` have the shapes of x, w and y.
Descriptor convolution(const Geometry& geometry, ConvDirection direction,
                       const std::array<Descriptor, 3>& tensors) {
    const Sizes strides = geometry.each(&ConvAxis::stride);
    const Descriptor settings =
        Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
            .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{std::ssize(strides)})
            .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, geometry.each(&ConvAxis::pad))
            .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, geometry.each(&ConvAxis::pad_end))
            .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, geometry.each(&ConvAxis::dilation))
            .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, strides)
            .finalize("this convolution");
    const OperationNames names = operation_names(direction);
    return Descriptor(names.type)
        .refer(names.x, {tensors[x_id]})
        .refer(names.w, {tensors[w_id]})
        .refer(names.y, {tensors[y_id]})
        .refer(names.settings, {settings})
        .set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
        .set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
        .finalize("this convolution");
}

Descriptor addition(const Descriptor& left, const Descriptor& right, const Descriptor& output) {
    const Descriptor settings =
        Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
            .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, CUDNN_POINTWISE_ADD)
            .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
            .finalize("an addition");
    return Descriptor(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
        .refer(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {settings})
        .refer(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {left})
        .refer(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {right})
        .refer(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {output})
        .finalize("an addition");
}

/// For cuDNN's older calls, which count in 32 bits.
std::shared_ptr<cudnnTensorStruct> plain_tensor(DType dtype, const Extents& extents) {
    if (checked_product(extents.sizes) > std::numeric_limits<int>::max()) {
        throw Refusal("cuDNN has no bias pass for 2^31 elements or more");
    }
    cudnnTensorDescriptor_t created = nullptr;
    check(cudnnCreateTensorDescriptor(&created), "create a descriptor");
    std::shared_ptr<cudnnTensorStruct> owner(created, cudnnDestroyTensorDescriptor);
    const std::vector<int> sizes(extents.sizes.begin(), extents.sizes.end());
    const std::vector<int> strides(extents.strides.begin(), extents.strides.end());
    check(cudnnSetTensorNdDescriptor(created, data_type(dtype), static_cast<int>(sizes.size()), sizes.data(),
                                     strides.data()),
          "make a tensor");
    return owner;
}

/// Adds the bias to the result, or sums dy into dbias.
LibraryCall bias_pass(const Handle& handle, const Case& problem) {
    const Geometry geometry(problem);
    const ConvDirection direction = conv_direction(problem);
    const bool is_dgrad = direction == ConvDirection::dgrad;
    const bool is_wgrad = direction == ConvDirection::wgrad;
    const Extents extents = is_dgrad ? geometry.x() : geometry.y();
    const ConvTensorNames names = tensor_names(direction);
    return {.buffers = {{is_wgrad ? "dbias" : "bias"}, {is_dgrad ? names.x : names.y}},
            .enqueue = [handle, is_wgrad, bias = plain_tensor(problem.dtype, geometry.bias(extents)),
                        whole = plain_tensor(problem.dtype, extents)](std::span<void* const> addresses,
                                                                      void* stream) {
                const float zero = 0;
                const float one = 1;
                check(cudnnSetStream(handle.get(), static_cast<cudaStream_t>(stream)), "use the stream");
                if (is_wgrad) {
                    check(cudnnConvolutionBackwardBias(handle.get(), &one, whole.get(), addresses[1], &zero,
                                                       bias.get(), addresses[0]),
                          "sum the bias's gradient");
                } else {
                    check(cudnnAddTensor(handle.get(), &one, bias.get(), addresses[0], &one, whole.get(),
                                         addresses[1]),
                          "add the bias");
                }
            }};
}

/// With a stride, a transform leaks errors from one phase of dx into the others.
std::vector<Algorithm> transforms_with_bounds(const Case& problem) {
    const ConvDirection direction = conv_direction(problem);
    const ConvShape shape = ConvShape::of(problem);
    if (direction == ConvDirection::wgrad ||
        (direction == ConvDirection::dgrad && std::ranges::count(shape.axes, 1, &ConvAxis::stride) != 3))
        return {};
    if (!shape.suits_winograd()) return {algorithms::fft};
    return {algorithms::fft, algorithms::winograd_f2, algorithms::winograd_f4};
}

Graph convolution_graph(const Case& problem, bool fuses_bias, const Handle& handle) {
    const Geometry geometry(problem);
    const ConvDirection direction = conv_direction(problem);
    const auto [x, w, y] = tensor_names(direction);
    std::vector<std::string> tensors{x, w, y};
    std::array operands{tensor(x_id, problem.dtype, geometry.x()), tensor(w_id, problem.dtype, geometry.w()),
                        tensor(y_id, problem.dtype, geometry.y())};
    std::vector<Descriptor> operations;
    if (fuses_bias) {
        tensors.emplace_back("bias");
        const bool is_dgrad = direction == ConvDirection::dgrad;
        const Extents extents = is_dgrad ? geometry.x() : geometry.y();
        const Descriptor sum = tensor(sum_id, DType::f32, extents);
        const Descriptor output = std::exchange(operands.at(is_dgrad ? x_id : y_id), sum);
        operations = {convolution(geometry, direction, operands),
                      addition(sum, tensor(bias_id, problem.dtype, geometry.bias(extents)), output)};
    } else {
        operations = {convolution(geometry, direction, operands)};
    }
    Graph graph(handle, std::move(tensors), operations);
    graph.algorithms = transforms_with_bounds(problem);
    // In cuDNN 9.19, engine 17 makes fractions of integers on 3×3 filters, as a Winograd transform does.
    if (direction == ConvDirection::wgrad) graph.missing_notes = {{17, CUDNN_NUMERICAL_NOTE_WINOGRAD}};
    if (fuses_bias) {
        graph.note = ", fused bias";
    } else if (problem.has_tensor("bias") || problem.has_tensor("dbias")) {
        graph.later_steps.emplace_back(bias_pass(handle, problem));
    }
    return graph;
}

}  // namespace

/// An `Entry`.
extern "C" [[gnu::visibility("default")]] void nnbench_cudnn_convolution(const Case& problem,
                                                                         Precision precision,
                                                                         Backend& backend, Planned& planned) {
    constexpr int plain_candidates = 10;
    constexpr int tiny_candidates = 2;
    // Each of these is compiled, which takes up to a second.
    constexpr int fused_candidates = 3;
    Search search(problem, precision, backend);
    search.try_engines(std::bind_front(convolution_graph, std::cref(problem), false),
                       search.is_tiny() ? tiny_candidates : plain_candidates);
    if (problem.has_tensor("bias") && (!search.is_tiny() || !search.best()))
        search.try_engines(std::bind_front(convolution_graph, std::cref(problem), true), fused_candidates);
    planned = search.best();
}

}  // namespace nnbench::cudnn
