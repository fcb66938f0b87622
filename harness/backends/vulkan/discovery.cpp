#include "harness/backends/vulkan/discovery.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include <fmt/ranges.h>
#include <unistd.h>

#include "harness/backends/installed_gpus.hpp"
#include "harness/backends/vulkan/backend.hpp"
#include "harness/backends/vulkan/physical_device.hpp"
#include "harness/core/error.hpp"
#include "harness/core/parallel.hpp"

namespace nnbench::vulkan {
namespace {

vk::Bool32 print_message(vk::DebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                         vk::DebugUtilsMessageTypeFlagsEXT /*type*/,
                         const vk::DebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
    fmt::print(stderr, "Vulkan validation: {}\n", data->pMessage);
    return vk::False;
}

vk::Bool32 keep_loader_error(vk::DebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                             vk::DebugUtilsMessageTypeFlagsEXT /*type*/,
                             const vk::DebugUtilsMessengerCallbackDataEXT* data, void* errors) {
    static_cast<std::set<std::string>*>(errors)->emplace(data->pMessage);
    return vk::False;
}

void create_instance(Instance& instance) {
    const char* setting = std::getenv("NNBENCH_VALIDATE");
    const bool validate = setting != nullptr && std::string_view(setting) == "1";
    const char* layer = "VK_LAYER_KHRONOS_validation";
    const char* extension = vk::EXTDebugUtilsExtensionName;
    const vk::ApplicationInfo application{.pApplicationName = "nnbench", .apiVersion = vk::ApiVersion13};

    // The loader goes on without a driver that fails to load, and tells only a messenger why.
    const vk::DebugUtilsMessengerCreateInfoEXT listener{
        .messageSeverity = vk::DebugUtilsMessageSeverityFlagBitsEXT::eError,
        .messageType = vk::DebugUtilsMessageTypeFlagBitsEXT::eGeneral,
        .pfnUserCallback = keep_loader_error,
        .pUserData = &instance.loader_errors};

    instance.handle = instance.loader.createInstance({.pNext = &listener,
                                                      .pApplicationInfo = &application,
                                                      .enabledLayerCount = validate ? 1U : 0U,
                                                      .ppEnabledLayerNames = &layer,
                                                      .enabledExtensionCount = 1,
                                                      .ppEnabledExtensionNames = &extension});
    if (validate) {
        using Severity = vk::DebugUtilsMessageSeverityFlagBitsEXT;
        instance.messenger = instance.handle.createDebugUtilsMessengerEXT(
            {.messageSeverity = Severity::eWarning | Severity::eError,
             .messageType = vk::DebugUtilsMessageTypeFlagBitsEXT::eValidation,
             .pfnUserCallback = print_message});
    }
}

class Extensions {
public:
    explicit Extensions(const vk::raii::PhysicalDevice& device)
        : offered_(device.enumerateDeviceExtensionProperties()) {}

    [[nodiscard]] bool has(std::string_view name) const {
        return std::ranges::any_of(offered_,
                                   [&](const auto& offer) { return name == offer.extensionName.data(); });
    }

private:
    std::vector<vk::ExtensionProperties> offered_;
};

template <typename Structure>
Structure extension_properties(const vk::raii::PhysicalDevice& handle) {
    return handle.getProperties2<vk::PhysicalDeviceProperties2, Structure>().template get<Structure>();
}

template <typename Structure>
void enable_if_offered(PhysicalDevice& device, const Extensions& offered, const char* name) {
    if (offered.has(name)) {
        device.extensions.push_back(name);
    } else {
        device.features.unlink<Structure>();
    }
}

/// Turns on all that the device has, since users' shaders may need any of it.
void choose_features(PhysicalDevice& device, const Extensions& offered) {
    enable_if_offered<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR>(device, offered,
                                                                      vk::KHRCooperativeMatrixExtensionName);
    enable_if_offered<vk::PhysicalDeviceCooperativeMatrix2FeaturesNV>(device, offered,
                                                                      vk::NVCooperativeMatrix2ExtensionName);
    enable_if_offered<vk::PhysicalDeviceCooperativeVectorFeaturesNV>(device, offered,
                                                                     vk::NVCooperativeVectorExtensionName);
    enable_if_offered<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT>(device, offered,
                                                                      vk::EXTShaderAtomicFloatExtensionName);
    enable_if_offered<vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT>(
        device, offered, vk::EXTShaderAtomicFloat2ExtensionName);
    enable_if_offered<vk::PhysicalDeviceShaderAtomicFloat16VectorFeaturesNV>(
        device, offered, vk::NVShaderAtomicFloat16VectorExtensionName);
    enable_if_offered<vk::PhysicalDeviceShaderBfloat16FeaturesKHR>(device, offered,
                                                                   vk::KHRShaderBfloat16ExtensionName);
    enable_if_offered<vk::PhysicalDeviceShaderReplicatedCompositesFeaturesEXT>(
        device, offered, vk::EXTShaderReplicatedCompositesExtensionName);
    enable_if_offered<vk::PhysicalDeviceShaderSubgroupRotateFeaturesKHR>(
        device, offered, vk::KHRShaderSubgroupRotateExtensionName);
    enable_if_offered<vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR>(
        device, offered, vk::KHRWorkgroupMemoryExplicitLayoutExtensionName);
    enable_if_offered<vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR>(
        device, offered, vk::KHRPipelineExecutablePropertiesExtensionName);

    auto& core = device.features.get<vk::PhysicalDeviceFeatures2>();
    vkGetPhysicalDeviceFeatures2(*device.handle, &static_cast<VkPhysicalDeviceFeatures2&>(core));
    // Robust access would cost time, and would hide stray accesses from the guard bands.
    core.features.robustBufferAccess = vk::False;
    device.features.get<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR>()
        .cooperativeMatrixRobustBufferAccess = vk::False;
    device.features.get<vk::PhysicalDeviceVulkan13Features>().robustImageAccess = vk::False;
    device.features.get<vk::PhysicalDeviceVulkan12Features>().bufferDeviceAddressCaptureReplay = vk::False;
}

void require_features(const Features& features) {
    const auto& core = features.get<vk::PhysicalDeviceFeatures2>().features;
    const auto& core12 = features.get<vk::PhysicalDeviceVulkan12Features>();
    for (const auto& [present, name] : std::initializer_list<std::pair<vk::Bool32, const char*>>{
             {core.shaderInt16, "shaderInt16"},
             {core.shaderInt64, "shaderInt64"},
             {features.get<vk::PhysicalDeviceVulkan11Features>().storageBuffer16BitAccess,
              "storageBuffer16BitAccess"},
             {core12.shaderFloat16, "shaderFloat16"},
             {core12.scalarBlockLayout, "scalarBlockLayout"}}) {
        if (present == vk::False) throw RequestError(fmt::format("it lacks the feature {}", name));
    }
}

void name_features(PhysicalDevice& device) {
    const auto& atomics = device.features.get<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT>();
    const auto& bfloat16 = device.features.get<vk::PhysicalDeviceShaderBfloat16FeaturesKHR>();
    const auto& matrix = device.features.get<vk::PhysicalDeviceCooperativeMatrix2FeaturesNV>();
    const auto& vector = device.features.get<vk::PhysicalDeviceCooperativeVectorFeaturesNV>();
    for (const auto& [present, name] : std::initializer_list<std::pair<vk::Bool32, std::string_view>>{
             {atomics.shaderBufferFloat32AtomicAdd, feature::atomic_add_f32},
             {atomics.shaderSharedFloat32AtomicAdd, feature::shared_atomic_add_f32},
             {device.features.get<vk::PhysicalDeviceShaderAtomicFloat16VectorFeaturesNV>()
                  .shaderFloat16VectorAtomics,
              feature::atomic_add_f16_vector},
             {bfloat16.shaderBFloat16Type, feature::bfloat16},
             {bfloat16.shaderBFloat16DotProduct, feature::bfloat16_dot},
             {bfloat16.shaderBFloat16CooperativeMatrix, feature::bfloat16_matrix},
             {matrix.cooperativeMatrixConversions, feature::matrix_conversions},
             {matrix.cooperativeMatrixPerElementOperations, feature::matrix_per_element},
             {matrix.cooperativeMatrixReductions, feature::matrix_reductions},
             {matrix.cooperativeMatrixWorkgroupScope, feature::matrix_workgroup_scope},
             {matrix.cooperativeMatrixTensorAddressing, feature::matrix_tensor_addressing},
             {vector.cooperativeVector, feature::cooperative_vector},
             {vector.cooperativeVectorTraining, feature::cooperative_vector_training}}) {
        if (present == vk::True) device.info.features.emplace(name);
    }
}

std::optional<DType> dtype_of(vk::ComponentTypeKHR component, const DeviceInfo& device) {
    using Component = vk::ComponentTypeKHR;
    if (component == Component::eFloat16) return DType::f16;
    if (component == Component::eFloat32) return DType::f32;
    if (component == Component::eBfloat16 && device.has(feature::bfloat16_matrix)) return DType::bf16;
    return std::nullopt;
}

/// The device must have its features named.
std::vector<MatrixShape> matrix_shapes(const PhysicalDevice& device) {
    std::vector<MatrixShape> shapes;
    if (device.features.get<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR>().cooperativeMatrix == vk::False)
        return shapes;
    for (const auto& offer : device.handle.getCooperativeMatrixPropertiesKHR()) {
        const auto factors = dtype_of(offer.AType, device.info);
        const auto accumulator = dtype_of(offer.CType, device.info);
        if (offer.scope != vk::ScopeKHR::eSubgroup || offer.AType != offer.BType ||
            offer.CType != offer.ResultType || !factors || !accumulator) {
            continue;
        }
        shapes.push_back({.m = static_cast<int>(offer.MSize),
                          .n = static_cast<int>(offer.NSize),
                          .k = static_cast<int>(offer.KSize),
                          .accumulator = *accumulator,
                          .factors = *factors});
    }
    return shapes;
}

int compute_units(const PhysicalDevice& device, const Extensions& offered) {
    if (offered.has(vk::NVShaderSmBuiltinsExtensionName)) {
        return extension_properties<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(device.handle)
            .shaderSMCount;
    }
    if (offered.has(vk::AMDShaderCoreProperties2ExtensionName)) {
        return extension_properties<vk::PhysicalDeviceShaderCoreProperties2AMD>(device.handle)
            .activeComputeUnitCount;
    }
    constexpr int typical_gpu = 32;
    return device.info.is_cpu ? thread_count() : typical_gpu;
}

int most_resident_subgroups(const PhysicalDevice& device, const Extensions& offered) {
    if (offered.has(vk::NVShaderSmBuiltinsExtensionName)) {
        return extension_properties<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(device.handle)
            .shaderWarpsPerSM;
    }
    if (!offered.has(vk::AMDShaderCorePropertiesExtensionName)) return 0;
    return extension_properties<vk::PhysicalDeviceShaderCorePropertiesAMD>(device.handle).wavefrontsPerSimd;
}

Index device_memory(const PhysicalDevice& device) {
    const auto memory = device.handle.getMemoryProperties();
    vk::DeviceSize largest = 0;
    for (const auto& heap : std::span(memory.memoryHeaps).first(memory.memoryHeapCount)) {
        if (heap.flags & vk::MemoryHeapFlagBits::eDeviceLocal) largest = std::max(largest, heap.size);
    }
    return static_cast<Index>(largest);
}

/// Also for a card that cannot be used, since it has its place in CUDA_VISIBLE_DEVICES.
DeviceInfo identify(const vk::raii::PhysicalDevice& handle) {
    const vk::PhysicalDeviceProperties core = handle.getProperties();
    DeviceInfo info{.name = core.deviceName.data(),
                    .is_cpu = core.deviceType == vk::PhysicalDeviceType::eCpu};
    if (!info.is_cpu) info.vendor = vendor_with_pci_id(core.vendorID);
    if (core.apiVersion < vk::ApiVersion11) return info;
    info.uuid = fmt::format(
        "{:02x}", fmt::join(extension_properties<vk::PhysicalDeviceIDProperties>(handle).deviceUUID, ""));
    if (Extensions(handle).has(vk::EXTPciBusInfoExtensionName)) {
        const auto bus = extension_properties<vk::PhysicalDevicePCIBusInfoPropertiesEXT>(handle);
        info.pci_address = fmt::format("{:04x}:{:02x}:{:02x}", bus.pciDomain, bus.pciBus, bus.pciDevice);
    }
    return info;
}

void read_properties(PhysicalDevice& device, const Extensions& offered) {
    const auto chain =
        device.handle
            .getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceVulkan11Properties,
                            vk::PhysicalDeviceVulkan12Properties, vk::PhysicalDeviceVulkan13Properties>();
    const auto& [core, core11, core12, core13] = chain;
    const auto& limits = core.properties.limits;
    DeviceInfo& info = device.info;
    info = identify(device.handle);
    info.driver = fmt::format("{} {}", core12.driverName.data(), core12.driverInfo.data());
    info.compute_units = compute_units(device, offered);
    info.subgroup_size = core11.subgroupSize;
    info.max_workgroup_size = limits.maxComputeWorkGroupInvocations;
    std::ranges::copy(limits.maxComputeWorkGroupSize, info.max_workgroup_shape.begin());
    std::ranges::copy(limits.maxComputeWorkGroupCount, info.max_grid.begin());
    info.shared_memory_bytes = limits.maxComputeSharedMemorySize;
    info.cache_bytes = info.is_cpu ? std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 0L) : 0;
    info.memory_bytes = device_memory(device);
    info.max_buffer_bytes = std::min<vk::DeviceSize>(
        {core11.maxMemoryAllocationSize, core13.maxBufferSize, device_memory(device) + 0UL});
    info.max_binding_bytes = limits.maxStorageBufferRange;
    info.max_argument_bytes = limits.maxPushConstantsSize;
    info.max_bindings = std::min(limits.maxPerStageDescriptorStorageBuffers, 1U << 20);
    device.most_resident_subgroups = most_resident_subgroups(device, offered);
    device.nanoseconds_per_tick = limits.timestampPeriod;
    device.can_require_subgroup_size =
        core13.minSubgroupSize != core13.maxSubgroupSize &&
        (core13.requiredSubgroupSizeStages & vk::ShaderStageFlagBits::eCompute);
}

void choose_queues(PhysicalDevice& device) {
    const auto families = device.handle.getQueueFamilyProperties();
    const auto found = std::ranges::find_if(families, [](const vk::QueueFamilyProperties& family) {
        return (family.queueFlags & vk::QueueFlagBits::eCompute) && family.timestampValidBits > 0;
    });
    if (found == families.end()) throw RequestError("it has no compute queue with timestamps");
    device.compute_family = found - families.begin();
    device.timestamp_bits = found->timestampValidBits;
    const auto copier = std::ranges::find_if(families, [](const vk::QueueFamilyProperties& family) {
        return (family.queueFlags & ~vk::QueueFlags(vk::QueueFlagBits::eSparseBinding)) ==
               vk::QueueFlagBits::eTransfer;
    });
    device.transfer_family = (copier != families.end() ? copier : found) - families.begin();
}

std::shared_ptr<const PhysicalDevice> inspect(const std::shared_ptr<Instance>& instance,
                                              const vk::raii::PhysicalDevice& handle) {
    if (handle.getProperties().apiVersion < vk::ApiVersion13)
        throw RequestError("its driver is older than Vulkan 1.3");
    auto device = std::make_shared<PhysicalDevice>(instance, handle);
    const Extensions offered(handle);
    choose_features(*device, offered);
    require_features(device->features);
    choose_queues(*device);
    read_properties(*device, offered);
    name_features(*device);
    device->info.matrix_shapes = matrix_shapes(*device);
    return device;
}

}  // namespace
}  // namespace nnbench::vulkan

nnbench::Discovery nnbench::discover_vulkan() {
    Discovery found;
    const auto instance = std::make_shared<vulkan::Instance>();
    try {
        vulkan::create_instance(*instance);
        auto handles = instance->handle.enumeratePhysicalDevices();
        std::ranges::stable_partition(handles, [](const auto& handle) {
            return handle.getProperties().deviceType == vk::PhysicalDeviceType::eDiscreteGpu;
        });
        for (const auto& handle : handles) {
            try {
                const auto device = vulkan::inspect(instance, handle);
                found.adapters.push_back({device->info, [device] { return vulkan::open_backend(device); }});
            } catch (const RequestError& error) {
                found.absences.push_back(fmt::format("Vulkan cannot use {}: {}",
                                                     handle.getProperties().deviceName.data(), error.what()));
                found.unusable.push_back(vulkan::identify(handle));
            }
        }
    } catch (const vk::LayerNotPresentError&) {
        throw RequestError("NNBENCH_VALIDATE is set, but the Vulkan validation layer is not installed");
    } catch (const vk::SystemError& error) {
        found.absences.push_back(
            fmt::format("Vulkan is absent: no driver answered ({}). NVIDIA's driver needs libEGL.so.1, even "
                        "with no display",
                        error.what()));
    }
    for (const std::string& error : instance->loader_errors)
        found.absences.push_back("Vulkan's loader: " + error);
    return found;
}
