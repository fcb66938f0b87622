// The emulator's side of api.hpp and of the backend's platform.hpp.

#include <algorithm>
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
    // As a driver does, take the values now. All that the emulator has room for are scalars and addresses.
    std::vector<std::uint64_t> values(launch.arguments.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
        std::memcpy(&values[index], arguments[index], sizeof(std::uint64_t));
    }
    const Noise order(stream->seeds.bits(stream->launches++));
    return stream->add([function, launch, values, order]() mutable {
        std::vector<void*> pointers;
        pointers.reserve(values.size());
        for (std::uint64_t& value : values) pointers.push_back(&value);
        emulate(*function, launch, pointers.data(), chosen_wave_size(), order);
    });
}

hipError_t reset_persisting_cache() {
    return hipSuccess;
}

ArgumentBytes encode_tensor_map(const TensorMap&, void*) {
    throw RequestError("the emulator has no tensor maps");
}

}  // namespace nnbench::hip
