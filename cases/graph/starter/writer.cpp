#include "cases/graph/starter/writer.hpp"

#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "cases/graph/starter/dialect.hpp"

namespace nnbench::graph::starter {
namespace {

/// What a starter uses itself, and the words of its languages that a tensor or a node may well be named.
constexpr std::string_view reserved_words =
    "s t at count threads thread workgroup workspace main run kernel scalars block tl triton torch nnbench "
    "launch "
    "pick sigmoid tanh tanhof softplus normalshare normal_share exp log sqrt max min floor ceil sign range "
    "float half int uint bool double void const static struct class return if else for while do in out inout "
    "is as "
    "input output filter sample active common partition patch flat smooth buffer shared uniform layout "
    "precision "
    "vector matrix where this new default case switch and or not xor lambda def from with pass global true "
    "false "
    "none auto long short signed unsigned char let var set get cast sampler texture size_t namespace "
    "template";

/// One thread takes it, so a longer sum would stall.
constexpr Index longest_serial_loop = Index{1} << 18;

}  // namespace

Writer::Writer(StarterSource language) : is_slang_(language == StarterSource::slang) {
    for (const auto word : std::views::split(reserved_words, ' ')) names_.reserve(std::string_view(word));
    for (int axis = 0; axis < 16; ++axis) names_.reserve(fmt::format("i{}", axis));
}

void Writer::line(const std::string& text) {
    stages_.back().body += std::string(4 * scopes_.size(), ' ') + text + '\n';
}

std::string Writer::declaration(std::string_view type, const std::string& target,
                                const std::string& value) const {
    return is_slang_ ? fmt::format("{} {} = {};", type, target, value)
                     : fmt::format("{} = {}", target, value);
}

void Writer::stage(std::string_view stem, const Integers& shape,
                   const std::function<void(const Integers&)>& body) {
    stages_.push_back({name(fmt::format("compute_{}", stem)), product(shape)});
    scopes_.assign(1, {});
    const Integers of_place = unflatten({"at", ""}, shape);
    Integers coordinates;
    for (const Integer& each : of_place)
        coordinates.push_back(each.fixed ? each : Integer(fmt::format("i{}", coordinates.size()), ""));
    own_place_ = flatten(coordinates, shape);
    body(coordinates);
    std::string& text = stages_.back().body;
    for (auto axis = shape.size(); axis-- > 0;) {
        if (!coordinates[axis].fixed && text.contains(coordinates[axis].code))
            text.insert(
                0, "    " + declaration("const uint", coordinates[axis].code, of_place[axis].code) + '\n');
    }
}

void Writer::loop(const Integer& count, const std::function<void(const Integer&)>& body) {
    if (count.fixed == 1) return body(0);
    const Integer outer = std::exchange(iterations_, iterations_ * count);
    if (!iterations_.fixed) require(iterations_, "<=", longest_serial_loop);
    const std::string counter = name("j");
    line(is_slang_ ? fmt::format("for (uint {0} = 0; {0} < {1}; ++{0}) {{", counter, count.code)
                   : fmt::format("for {} in range({}):", counter, count.code));
    scopes_.emplace_back();
    body({counter, ""});
    scopes_.pop_back();
    if (is_slang_) line("}");
    iterations_ = outer;
}

std::string Writer::remember(const std::string& key, const std::function<std::string()>& make) {
    for (const auto& scope : scopes_) {
        if (const auto found = scope.find(key); found != scope.end()) return found->second;
    }
    std::string made = make();
    return scopes_.back()[key] = std::move(made);
}

std::string Writer::constant(std::string_view wanted, const std::string& value) {
    if (value.find_first_of(" ([") == std::string::npos) return value;
    std::string target = name(wanted);
    line(declaration("const float", target, value));
    return target;
}

Integer Writer::index(const Integer& value) {
    if (value.code.find_first_of(" (") == std::string::npos) return value;
    return {remember(value.code,
                     [&] {
                         std::string target = name("k");
                         line(declaration("const uint", target, value.code));
                         return target;
                     }),
            ""};
}

std::string Writer::variable(std::string_view wanted, const std::string& initial) {
    std::string target = name(wanted);
    line(declaration("float", target,
                     is_slang_ ? initial : fmt::format("tl.full((BLOCK,), {}, tl.float32)", initial)));
    return target;
}

void Writer::assign(const std::string& target, const std::string& value) {
    line(fmt::format("{} = {}{}", target, value, is_slang_ ? ";" : ""));
}

std::string Writer::load(const std::string& buffer, std::string_view type, const Integer& place) const {
    const std::string& at = place == own_place_ && !place.fixed ? "at" : place.code;
    if (!is_slang_) return fmt::format("tl.load({} + {}).to(tl.float32)", buffer, at);
    std::string element = fmt::format("{}[{}]", buffer, at);
    if (type == "float") return element;
    return type.ends_with("_t") ? fmt::format("float(int({}))", element) : fmt::format("float({})", element);
}

void Writer::store(const std::string& buffer, std::string_view type, const Integer& offset,
                   const std::string& value) {
    const Integer place = offset + Integer("at", "");
    if (!is_slang_) return line(fmt::format("tl.store({} + {}, {})", buffer, place.code, value));
    const std::string whole = type.ends_with("_t") ? fmt::format("int({})", value) : value;
    line(fmt::format("{}[{}] = {};", buffer, place.code,
                     type == "float" ? value : fmt::format("{}({})", type, whole)));
}

std::string Writer::to_float(const Integer& value) const {
    if (value.fixed) return literal(static_cast<double>(*value.fixed));
    return is_slang_ ? fmt::format("float({})", value.code) : fmt::format("(({}) * 1.0)", value.code);
}

Integer Writer::to_index(const std::string& value) {
    return index(
        {is_slang_ ? fmt::format("uint({})", value) : fmt::format("tl.cast({}, tl.int32)", value), ""});
}

Integer Writer::reserve_workspace(const Integer& count) {
    return std::exchange(workspace_floats_, workspace_floats_ + count);
}

void Writer::require(const Integer& left, std::string_view relation, const Integer& right) {
    if (left != right && !(left.fixed && right.fixed))
        conditions_.insert(fmt::format("{} {} {}", left.formula, relation, right.formula));
}

}  // namespace nnbench::graph::starter
