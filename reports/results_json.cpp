#include "reports/results_json.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "harness/core/error.hpp"
#include "harness/io/json_depth.hpp"
#include "references/algorithms.hpp"
#include "reports/results_fields.hpp"
#include "reports/text.hpp"
#include "reports/timing_method.hpp"

namespace nnbench {
namespace {

using Json = nlohmann::json;

constexpr std::string_view format_name = "nnbench-results";

template <typename Value>
concept Optional = requires(Value value) { value.has_value(); };
template <typename Value>
concept Map = requires { typename Value::mapped_type; };
template <typename Value>
concept List = std::same_as<Value, std::vector<typename Value::value_type>>;

/// Stored as its name.
template <typename Value>
concept Named = std::is_enum_v<Value> || std::same_as<Value, Algorithm>;

struct Writer {
    Json object = Json::object();

    void required(const char* key, const auto& value) { object[key] = write(value); }
    void optional(const char* key, const auto& value) { required(key, value); }
    void sparse(const char* key, const auto& value) {
        if constexpr (requires { value.empty(); }) {
            if (!value.empty()) required(key, value);
        } else if (static_cast<bool>(value)) {
            required(key, value);
        }
    }

    template <typename Value>
    static Json write(const Value& value) {
        if constexpr (std::same_as<Value, std::string>) {
            return escape_stray_bytes(value);
        } else if constexpr (std::floating_point<Value>) {
            // JSON has no number for these.
            if (std::isnan(value)) return "nan";
            if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
            return value;
        } else if constexpr (std::integral<Value>) {
            return value;
        } else if constexpr (Named<Value>) {
            return to_string(value);
        } else if constexpr (Optional<Value>) {
            return value ? write(*value) : Json();
        } else if constexpr (Map<Value>) {
            Json map = Json::object();
            for (const auto& [key, entry] : value) map[escape_stray_bytes(key)] = write(entry);
            return map;
        } else if constexpr (List<Value>) {
            Json list = Json::array();
            for (const auto& entry : value) list.push_back(write(entry));
            return list;
        } else {
            Writer fields;
            results_fields::visit(fields, value);
            return std::move(fields.object);
        }
    }
};

void parse_name(std::string_view text, Verdict& value) {
    value = parse_verdict(text);
}
void parse_name(std::string_view text, DType& value) {
    value = parse_dtype(text);
}
void parse_name(std::string_view text, Layout& value) {
    value = text == to_string(Layout::none) ? Layout::none : parse_layout(text);
}
void parse_name(std::string_view text, Precision& value) {
    value = parse_precision(text);
}
void parse_name(std::string_view text, Algorithm& value) {
    value = algorithms::parse(text);
}
void parse_name(std::string_view text, TimingMethod& value) {
    value = parse_timing_method(text);
}
void parse_name(std::string_view text, Finding& value) {
    value = parse_finding(text);
}
void parse_name(std::string_view text, Severity& value) {
    value = parse_severity(text);
}

void expect(bool holds, std::string_view what) {
    if (!holds) throw RequestError(fmt::format("expected {}", what));
}

double read_number(const Json& json) {
    if (json.is_number()) return json.get<double>();
    if (json == "nan") return std::numeric_limits<double>::quiet_NaN();
    expect(json == "inf" || json == "-inf", "a number");
    return (json == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
}

struct Reader {
    const Json& object;

    void required(const char* key, auto& value) const {
        expect(object.contains(key), fmt::format("the field \"{}\"", key));
        optional(key, value);
    }
    void optional(const char* key, auto& value) const {
        if (const auto found = object.find(key); found != object.end()) read_at(key, *found, value);
    }
    void sparse(const char* key, auto& value) const { optional(key, value); }

    static void read_at(const auto& place, const Json& json, auto& value) {
        try {
            read(json, value);
        } catch (const RequestError& error) {
            throw RequestError(fmt::format("{}: {}", place, error.what()));
        }
    }

    template <typename Value>
    static void read(const Json& json, Value& value) {
        if constexpr (std::same_as<Value, std::string>) {
            expect(json.is_string(), "a string");
            value = restore_stray_bytes(json.get_ref<const std::string&>());
        } else if constexpr (std::same_as<Value, bool>) {
            expect(json.is_boolean(), "true or false");
            value = json.get<bool>();
        } else if constexpr (std::floating_point<Value>) {
            value = read_number(json);
        } else if constexpr (std::integral<Value>) {
            expect(json.is_number_integer(), "an integer");
            expect(json.is_number_unsigned() ? std::in_range<Value>(json.get<std::uint64_t>())
                                             : std::in_range<Value>(json.get<std::int64_t>()),
                   "an integer within the field's range");
            value = json.get<Value>();
        } else if constexpr (Named<Value>) {
            expect(json.is_string(), "a string");
            parse_name(json.get_ref<const std::string&>(), value);
        } else if constexpr (Optional<Value>) {
            if (!json.is_null()) read(json, value.emplace());
        } else if constexpr (Map<Value>) {
            expect(json.is_object(), "an object");
            for (const auto& [key, entry] : json.items())
                read_at(key, entry, value[restore_stray_bytes(key)]);
        } else if constexpr (List<Value>) {
            expect(json.is_array(), "a list");
            value.resize(json.size());
            for (std::size_t index = 0; index < value.size(); ++index)
                read_at(index, json[index], value[index]);
        } else {
            expect(json.is_object(), "an object");
            const Reader fields{json};
            results_fields::visit(fields, value);
        }
    }
};

Json parse(std::string_view text) {
    check_json_depth(text);
    try {
        return Json::parse(text);
    } catch (const Json::exception& error) {
        throw RequestError(fmt::format("truncated, or not JSON ({:.200})", printable(error.what())));
    }
}

void check_consistency(const ResultSet& set) {
    std::set<std::string_view> devices;
    for (const DeviceRecord& device : set.devices)
        expect(devices.insert(device.name).second, fmt::format("one device named \"{}\"", device.name));
    for (const Result& result : set.results) {
        expect(devices.contains(result.device),
               fmt::format("the device of {}, \"{}\", among the devices", result.id(), result.device));
    }
    for (const Selection& selection : set.selections)
        expect(std::ranges::is_sorted(selection.other_shards), "the cases of other shards in order");
    for (const Shard& shard : set.shards)
        expect(shard.index >= 1 && shard.index <= shard.count, "a shard's index from 1 to its count");
}

}  // namespace

std::string to_json(const Result& result) {
    return Writer::write(result).dump();
}

std::string to_json(const ResultSet& set) {
    std::string text =
        fmt::format("{{\n\"format\": \"{}\",\n\"format_version\": {}", format_name, results_format_version);
    const Json fields = Writer::write(set);
    for (const auto& [key, value] : fields.items()) {
        text += fmt::format(",\n\"{}\": ", key);
        if (!value.is_array() || value.empty()) {
            text += value.dump();
            continue;
        }
        for (const Json& entry : value) text += (&entry == &value.front() ? "[\n" : ",\n") + entry.dump();
        text += "\n]";
    }
    return text + "\n}\n";
}

Result result_from_json(std::string_view text) {
    Result result;
    Reader::read(parse(text), result);
    return result;
}

ResultSet result_set_from_json(std::string_view text) {
    const Json json = parse(text);
    if (!json.contains("format") || json["format"] != format_name)
        throw RequestError(
            fmt::format(R"(not an nnbench results file: it lacks "format": "{}")", format_name));
    int version = 0;
    Reader{json}.required("format_version", version);
    expect(version >= 1, "a format version of 1 or more");
    if (version > results_format_version) {
        throw RequestError(
            fmt::format("format version {} is newer than this nnbench reads ({}); upgrade nnbench", version,
                        results_format_version));
    }
    ResultSet set;
    Reader::read(json, set);
    check_consistency(set);
    return set;
}

}  // namespace nnbench
