#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <cudnn.h>

#include "harness/core/error.hpp"

namespace nnbench::cudnn {

/// cuDNN will not do something. During the search that only rules out one engine.
class Refusal : public DeviceError {
public:
    using DeviceError::DeviceError;
};

inline void check(cudnnStatus_t status, std::string_view action) {
    if (status != CUDNN_STATUS_SUCCESS) {
        throw Refusal("cuDNN cannot " + std::string(action) + ": " + cudnnGetErrorString(status));
    }
}

using Handle = std::shared_ptr<cudnnContext>;

/// On the thread's current device.
inline Handle make_handle() {
    cudnnHandle_t handle = nullptr;
    check(cudnnCreate(&handle), "start");
    return {handle, cudnnDestroy};
}

/// An object of cuDNN's backend API. Copies share it, and it keeps alive the descriptors that it refers to.
class Descriptor {
public:
    using Name = cudnnBackendAttributeName_t;
    using Type = cudnnBackendAttributeType_t;

    explicit Descriptor(cudnnBackendDescriptorType_t type) {
        cudnnBackendDescriptor_t created = nullptr;
        check(cudnnBackendCreateDescriptor(type, &created), "create a descriptor");
        object_ = {created, cudnnBackendDestroyDescriptor};
    }

    [[nodiscard]] cudnnBackendDescriptor_t get() const { return object_.get(); }

    template <typename Value>
    Descriptor& set(Name name, Type type, const std::vector<Value>& values) {
        check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values),
                                       static_cast<const void*>(values.data())),
              "set attribute " + std::to_string(name));
        return *this;
    }

    template <typename Value>
    Descriptor& set(Name name, Type type, Value value) {
        return set(name, type, std::vector{value});
    }

    Descriptor& refer(Name name, const std::vector<Descriptor>& others) {
        for (const Descriptor& other : others) keep(other);
        return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, objects_of(others));
    }

    Descriptor finalize(std::string_view what) {
        check(cudnnBackendFinalize(get()), "make " + std::string(what));
        return *this;
    }

    template <typename Value>
    [[nodiscard]] std::vector<Value> values(Name name, Type type, std::int64_t most) const {
        std::vector<Value> found(most);
        found.resize(read(name, type, most, found.data()));
        return found;
    }

    [[nodiscard]] std::int64_t integer(Name name) const {
        return values<std::int64_t>(name, CUDNN_TYPE_INT64, 1).at(0);
    }

    /// How many descriptors the attribute holds.
    [[nodiscard]] std::int64_t count(Name name) const {
        return read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
    }

    /// cuDNN fills in descriptors that the caller has made.
    [[nodiscard]] std::vector<Descriptor> parts(Name name, cudnnBackendDescriptorType_t type,
                                                std::int64_t most) const {
        std::vector<Descriptor> found;
        while (std::ssize(found) < most) found.emplace_back(type).keep(*this);
        if (most == 0) return found;
        const auto filled =
            read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, static_cast<void*>(objects_of(found).data()));
        found.erase(found.begin() + filled, found.end());
        return found;
    }

private:
    static std::vector<cudnnBackendDescriptor_t> objects_of(const std::vector<Descriptor>& descriptors) {
        std::vector<cudnnBackendDescriptor_t> objects;
        objects.reserve(descriptors.size());
        for (const Descriptor& descriptor : descriptors) objects.push_back(descriptor.get());
        return objects;
    }

    void keep(const Descriptor& other) { kept_.push_back(std::make_shared<Descriptor>(other)); }

    std::int64_t read(Name name, Type type, std::int64_t most, void* into) const {
        std::int64_t available = 0;
        check(cudnnBackendGetAttribute(get(), name, type, most, &available, into),
              "get attribute " + std::to_string(name));
        return into == nullptr ? available : std::min(available, most);
    }

    std::vector<std::shared_ptr<Descriptor>> kept_;
    std::shared_ptr<void> object_;
};

}  // namespace nnbench::cudnn
