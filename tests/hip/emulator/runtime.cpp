// The emulator's side of api.hpp and of the backend's platform.hpp.

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <new>
#include <utility>

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/backends/hip/module/platform.hpp"
#include "harness/core/error.hpp"
#include "tests/hip/emulator/interface.hpp"
#include "tests/hip/emulator/scheduler.hpp"

struct EmulatedStream {
    std::deque<std::function<void()>> work;
    /// Gives each launch its own order of threads.
    nnbench::Noise seeds;
    nnbench::Index launches = 0;

    hipError_t add(std::function<void()> next) {
        work.push_back(std::move(next));
        return hipSuccess;
    }

    /// A fault drops the rest, which may refer to what the caller is about to free.
    void run_next() {
        auto rest = std::exchange(work, {});
        rest.front()();
        rest.pop_front();
        work = std::move(rest);
    }
};

struct EmulatedEvent {
    hipStream_t pending_on = nullptr;
    std::chrono::steady_clock::time_point time;
};

struct EmulatedModule {
    int file = memfd_create("kernel", MFD_CLOEXEC);
    void* library = nullptr;
};

namespace {

constexpr std::align_val_t allocation_alignment{256};

int chosen_wave_size() {
    const char* chosen = std::getenv("NNBENCH_EMULATOR_WAVE_SIZE");
    return chosen != nullptr && std::string_view(chosen) == "64" ? 64 : 32;
}

nnbench::Noise chosen_seeds() {
    const char* chosen = std::getenv("NNBENCH_EMULATOR_SEED");
    return nnbench::Noise(0).stream(chosen != nullptr ? chosen : "0");
}

}  // namespace

const char* hipGetErrorName(hipError_t error) {
    return std::array{"success", "no device", "out of memory", "invalid image", "not ready"}[error];
}

hipError_t hipGetDeviceCount(int* count) {
    *count = 1;
    return hipSuccess;
}

hipError_t hipSetDevice(int) {
    return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned) {
    *stream = new EmulatedStream{.seeds = chosen_seeds()};
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    while (!stream->work.empty()) stream->run_next();
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    delete stream;
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) {
    *event = new EmulatedEvent;
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    event->pending_on = stream;
    return stream->add([event] { *event = {nullptr, std::chrono::steady_clock::now()}; });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
    while (event->pending_on != nullptr) event->pending_on->run_next();
    return hipSuccess;
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
    return start->pending_on != nullptr || stop->pending_on != nullptr ? hipErrorNotReady : hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
    delete event;
    return hipSuccess;
}

/// The image is a shared library after its size.
hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
    ssize_t size = 0;
    std::memcpy(&size, image, sizeof size);
    *module = new EmulatedModule;
    if (write((*module)->file, static_cast<const char*>(image) + sizeof size, size) == size) {
        (*module)->library = dlopen(fmt::format("/proc/self/fd/{}", (*module)->file).c_str(), RTLD_NOW);
    }
    return (*module)->library != nullptr ? hipSuccess : hipErrorInvalidImage;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
    *function = static_cast<hipFunction_t>(dlsym(module->library, name));
    return *function != nullptr ? hipSuccess : hipErrorInvalidImage;
}

hipError_t hipModuleUnload(hipModule_t module) {
    dlclose(module->library);
    close(module->file);
    delete module;
    return hipSuccess;
}

/// Static shared memory counts as none: the compile check holds it to the real limits.
hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute, hipFunction_t) {
    *value = attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? nnbench_max_threads : 0;
    return hipSuccess;
}

hipError_t hipMalloc(void** memory, std::size_t bytes) {
    *memory = operator new(bytes, allocation_alignment, std::nothrow);
    return *memory != nullptr ? hipSuccess : hipErrorOutOfMemory;
}

hipError_t hipFree(void* memory) {
    operator delete(memory, allocation_alignment);
    return hipSuccess;
}

hipError_t hipHostMalloc(void** memory, std::size_t bytes, unsigned) {
    return hipMalloc(memory, bytes);
}

hipError_t hipHostGetDevicePointer(void** memory, void* host, unsigned) {
    *memory = host;
    return hipSuccess;
}

hipError_t hipHostFree(void* memory) {
    return hipFree(memory);
}

hipError_t hipMemcpyDtoDAsync(void* to, void* from, std::size_t bytes, hipStream_t stream) {
    return stream->add([=] { std::memcpy(to, from, bytes); });
}

hipError_t hipMemsetD32Async(void* to, int word, std::size_t count, hipStream_t stream) {
    return stream->add([=] { std::fill_n(static_cast<int*>(to), count, word); });
}

namespace nnbench::hip {

/// The limits are the lesser of AMD's and NVIDIA's, and the grid is narrow so that kernels fold it.
DeviceInfo describe_device(int) {
    return {
        .api = Api::hip,
        .name = fmt::format("HIP emulator, wave size {}", chosen_wave_size()),
        .driver = "emulator",
        .uuid = std::string(32, 'e'),
        .architecture = "emulator",
        .is_cpu = true,
        .compute_units = 4,
        .subgroup_size = chosen_wave_size(),
        .max_workgroup_size = nnbench_max_threads,
        .max_workgroup_shape = {nnbench_max_threads, nnbench_max_threads, 64},
        .max_grid = {65535, 65535, 65535},
        .shared_memory_bytes = nnbench_shared_bytes,
        .cache_bytes = Index{1} << 20,
        .memory_bytes = Index{4} << 30,
        .features = {std::string(feature::atomic_add_f32), std::string(feature::shared_atomic_add_f32)},
    };
}

hipError_t allow_launch(hipFunction_t, const Launch&) {
    return hipSuccess;
}

hipError_t launch_kernel(hipFunction_t function, const Launch& launch, void** arguments, hipStream_t stream) {
    // As a driver does, take the values now.
    std::vector<ArgumentBytes> values(launch.arguments.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
        values[index] = *static_cast<const ArgumentBytes*>(arguments[index]);
    }
    const Noise order(stream->seeds.bits(stream->launches++));
    return stream->add([function, launch, values, order]() mutable {
        std::vector<void*> pointers;
        pointers.reserve(values.size());
        for (ArgumentBytes& value : values) pointers.push_back(&value);
        emulate(*function, launch, pointers.data(), chosen_wave_size(), order);
    });
}

/// A host function is the whole of its own work, and the emulator has no other streams.
bool can_queue_across_streams() {
    return false;
}

hipError_t fork_to_all_streams(hipStream_t stream, hipEvent_t) {
    return hipStreamSynchronize(stream);
}

hipError_t join_all_streams(hipStream_t stream, hipEvent_t) {
    return hipStreamSynchronize(stream);
}

std::optional<FunctionUsage> usage_of(hipFunction_t, int, Index) {
    return std::nullopt;
}

hipError_t reset_persisting_cache() {
    return hipSuccess;
}

/// Refuses what cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col do.
ArgumentBytes encode_tensor_map(const TensorMap& map, void* address) {
    const auto require = [&](bool condition, const char* what) {
        if (!condition) throw RequestError("the tensor map of " + map.buffer.name + " has " + what);
    };
    const bool is_im2col = !map.lower_corner.empty();
    const std::size_t rank = map.shape.size();
    require(rank >= 1 && rank <= 5 && map.stride_bytes.size() + 1 == rank &&
                map.box.size() == (is_im2col ? 2 : rank),
            "lists of the wrong lengths");
    require(reinterpret_cast<std::uintptr_t>(address) % 16 == 0, "a misaligned address");
    for (const Index stride : map.stride_bytes) require(stride % 16 == 0, "a misaligned stride");
    for (const Index side : map.box)
        require(side >= 1 && side <= (is_im2col ? 1024 : 256), "too large a box");
    const Index row_bytes = map.box[0] * size_of(map.dtype);
    require(row_bytes % 16 == 0 && (map.swizzle_bytes == 0 || row_bytes <= map.swizzle_bytes),
            "rows that do not suit its swizzle");

    NnbenchTensorMap encoded{.tensor = static_cast<char*>(address),
                             .steps = {1, 1, 1, 1, 1},
                             .rank = static_cast<unsigned char>(rank),
                             .element_bytes = static_cast<unsigned char>(size_of(map.dtype)),
                             .swizzle_bytes = static_cast<unsigned char>(map.swizzle_bytes),
                             .is_im2col = is_im2col,
                             .rounds_to_tf32 = map.rounds_to_tf32};
    std::ranges::copy(map.stride_bytes, encoded.stride_bytes);
    std::ranges::copy(map.shape, encoded.shape);
    std::ranges::copy(map.box, encoded.box);
    std::ranges::copy(map.steps, encoded.steps);
    std::ranges::copy(map.lower_corner, encoded.lower_corner);
    std::ranges::copy(map.upper_corner, encoded.upper_corner);
    return std::bit_cast<ArgumentBytes>(encoded);
}

}  // namespace nnbench::hip
