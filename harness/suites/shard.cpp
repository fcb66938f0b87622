#include "harness/suites/shard.hpp"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "harness/core/case_request.hpp"
#include "harness/core/error.hpp"

namespace nnbench {
namespace {

/// Roughly microseconds: a fixed part for compiling and timing, then data and the reference on the host.
/// Each term is an integer before it is added, so that no compiler's rounding can change the split.
Index estimated_cost(const Case& problem) {
    const auto term = [](double amount) { return static_cast<Index>(std::min(amount, 1e12)); };
    return 100'000 + term(problem.bytes() / 1024) + term(problem.flops / 262144);
}

}  // namespace

Shard parse_shard(std::string_view text) {
    const auto slash = text.find('/');
    if (slash == std::string_view::npos)
        throw RequestError(fmt::format("--shard takes I/N, such as 1/4, not '{}'", text));
    const Index count = parse_integer("N in --shard I/N", text.substr(slash + 1), 1, max_cases);
    const Index index = parse_integer("I in --shard I/N", text.substr(0, slash), 0);
    if (index < 1 || index > count)
        throw RequestError(fmt::format("--shard {}: shards are numbered from 1 to {}", text, count));
    return {static_cast<int>(index), static_cast<int>(count)};
}

std::vector<std::size_t> shard_members(std::span<const Case* const> cases, const Shard& shard) {
    std::vector<std::tuple<Index, std::string, std::size_t>> dearest_first;
    dearest_first.reserve(cases.size());
    for (std::size_t position = 0; position < cases.size(); ++position)
        dearest_first.emplace_back(estimated_cost(*cases[position]), cases[position]->id(), position);
    std::ranges::sort(dearest_first, std::greater());

    using Load = std::pair<Index, int>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
    for (int index = 1; index <= shard.count; ++index) lightest.emplace(0, index);

    std::vector<std::size_t> members;
    for (const auto& [cost, id, position] : dearest_first) {
        const auto [load, index] = lightest.top();
        lightest.pop();
        lightest.emplace(load + cost, index);
        if (index == shard.index) members.push_back(position);
    }
    std::ranges::sort(members);
    return members;
}

bool falls_to_shard(const Case& problem, const Shard& shard) {
    const std::string id = problem.id();
    return std::cmp_equal(XXH3_64bits(id.data(), id.size()) % static_cast<unsigned>(shard.count) + 1,
                          shard.index);
}

std::string case_list_digest(std::span<const Case* const> cases) {
    std::uint64_t sum = 0;
    for (const Case* problem : cases) {
        const std::string text = problem->id() + " " + problem->specification();
        sum += XXH3_64bits(text.data(), text.size());
    }
    return fmt::format("{:016x}", sum);
}

}  // namespace nnbench
