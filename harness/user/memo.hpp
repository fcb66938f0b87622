#pragma once

#include <map>
#include <mutex>

namespace nnbench {

/// Makes the value of each key once. Several threads may use it at a time.
template <typename Key, typename Value>
class Memo {
public:
    template <typename Make>
    const Value& get(const Key& key, const Make& make) {
        const std::scoped_lock lock(mutex_);
        const auto found = values_.find(key);
        return found != values_.end() ? found->second : values_.emplace(key, make()).first->second;
    }

private:
    std::mutex mutex_;
    std::map<Key, Value> values_;
};

}  // namespace nnbench
