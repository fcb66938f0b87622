#include "harness/run/sweep.hpp"

#include <future>

#include "harness/core/parallel.hpp"
#include "harness/run/device_sweep.hpp"
#include "harness/run/worker_count.hpp"

namespace nnbench {
namespace {

DeviceRecord record_of(const Device& device) {
    DeviceRecord record{
        .name = device.name, .uuid = device.adapters.front().info.uuid, .is_cpu = device.is_cpu()};
    for (const Adapter& adapter : device.adapters)
        record.drivers[std::string(to_string(adapter.info.api))] = adapter.info.driver;
    return record;
}

}  // namespace

void run_schedules(const RunRequest& request, std::span<const Schedule> schedules, ResultSet& set,
                   const EventHandler& on_event) {
    std::size_t cases = 0;
    std::vector<int> workers;
    for (const Schedule& schedule : schedules) {
        set.devices.push_back(record_of(*schedule.device));
        cases += schedule.cases.size();
        workers.push_back(
            count_workers(request, schedule, static_cast<int>(schedules.size()), thread_count()));
    }
    RunLog log(set, request.out, cases, on_event);

    std::vector<std::future<void>> devices;
    devices.reserve(schedules.size());
    for (std::size_t index = 0; index < schedules.size(); ++index) {
        devices.push_back(std::async(std::launch::async, [&, index] {
            DeviceSweep(request, schedules[index], index, workers[index], log).run();
        }));
    }
    for (const auto& device : devices) device.wait();
    log.sort_results();
    for (auto& device : devices) device.get();
}

}  // namespace nnbench
