#include "harness/cli/options.hpp"

#include <algorithm>
#include <set>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/installation.hpp"
#include "harness/core/names.hpp"
#include "harness/io/arguments.hpp"
#include "harness/io/shell.hpp"
#include "harness/suites/case_lists.hpp"
#include "harness/suites/shard.hpp"
#include "reports/gate_options.hpp"

namespace nnbench {
namespace {

constexpr const char* examples = R"(Examples:
  nnbench --filter 'conv*'
  nnbench --suite edge --verify-only --random 50
  nnbench --case 'layernorm-swish rows=4096 cols=768|1024' --dtype f16
  nnbench --kernel my-norm.toml --suite edge
  nnbench --kernel new/my-norm.toml --versus old/my-norm.toml
  nnbench --baseline last-week --out today

Exit status: 0 all was checked and passed; 1 a failure or a regression; 2 something could not be checked.)";

std::string help_footer(const Registry& registry) {
    std::string text = "Operations and their keys:\n";
    for (const auto& operation : registry.operations) {
        text += fmt::format("  {:<16}", operation->name());
        for (const Key& key : operation->keys()) {
            text += key.default_value.empty() ? fmt::format(" {}", key.name)
                                              : fmt::format(" {}={}", key.name, key.default_value);
        }
        text += '\n';
    }
    return text + '\n' + examples;
}

/// Rejects NaN too, which CLI::Range lets through.
CLI::Validator between(double lowest, double highest) {
    return {[=](const std::string& text) {
                double value = 0;
                const bool is_valid =
                    CLI::detail::lexical_cast(text, value) && value >= lowest && value <= highest;
                return is_valid
                           ? ""
                           : fmt::format("must be a number from {} to {}, not '{}'", lowest, highest, text);
            },
            ""};
}

std::vector<std::string> parse_peers(const std::vector<std::string>& names) {
    constexpr std::array<std::string_view, 3> choices{"torch", "torch.eager", "torch.compile"};
    std::set<std::string> peers;
    for (const std::string& name : names) {
        const std::size_t chosen = choose("peer", name, choices);
        for (std::size_t each = 1; each < choices.size(); ++each) {
            if (chosen == 0 || chosen == each) peers.emplace(choices[each]);
        }
    }
    return {peers.begin(), peers.end()};
}

std::vector<std::string> worker_command(const KernelSources& sources, const Registry& registry) {
    if (sources.in_python().empty()) return {std::filesystem::read_symlink("/proc/self/exe"), worker_flag};
    if (!std::ranges::all_of(registry.kernels, &Kernel::is_builtin)) {
        throw RequestError(
            "Python kernels run in an interpreter, which lacks this program's own kernels: run them with "
            "nnbench, and join the two runs with `nnbench report`");
    }
    return python_command("serve");
}

void add_device_options(CLI::App& app, RunRequest& request) {
    app.add_option("--device", request.device,
                   "A number or part of a name from `nnbench devices`, gpu, cpu or all")
        ->type_name("N|NAME|all");
    app.add_option_function<std::string>(
           "--seed",
           [&](const std::string& text) {
               request.selection.seed = request.settings.seed = parse_integer("--seed", text, 0);
           },
           "Seed of the test data and of --random (default 0)")
        ->type_name("N");
    app.add_option("--filter", request.filter.include, "Keep case ids or result ids that match")
        ->type_name("GLOB");
    app.add_option("--exclude", request.filter.exclude, "Leave out those that match")
        ->type_name("GLOB")
        ->check(no_file_after("--exclude"));
    app.add_option("--timeout", request.worker.timeout_seconds, "Limit on one run of one kernel")
        ->type_name("SECONDS")
        ->check(plain_number())
        ->check(between(0.001, 1e6))
        ->capture_default_str();
}

void add_run_options(CLI::App& app, RunRequest& request) {
    CaseSelection& selection = request.selection;
    Settings& settings = request.settings;
    app.add_option(
           "--suite", selection.suites,
           fmt::format("{} (default: smoke on a CPU, standard on a GPU)", fmt::join(suite_names(), ", ")))
        ->type_name("NAME");
    app.add_option("--case", selection.specifications, "A case; a|b|c sweeps a key")
        ->type_name("'OP KEY=VALUE ...'");
    app.add_option("--cases", selection.files,
                   "Cases from CSV, an ONNX model, a MIOpenDriver log or a benchdnn batch")
        ->type_name("FILE");
    app.add_option_function<std::vector<std::string>>(
           "--dim",
           [&](const std::vector<std::string>& words) {
               for (const std::string& word : words) {
                   const auto equals = word.rfind('=');
                   if (equals == std::string::npos) throw RequestError("--dim takes NAME=N, not " + word);
                   selection.model.dimensions[word.substr(0, equals)] =
                       parse_integer("--dim", word.substr(equals + 1));
               }
           },
           "The size of a model's symbolic axis")
        ->type_name("NAME=N");
    app.add_flag("--training", selection.model.is_training, "With a model, also its layers' gradients");
    app.add_option_function<std::string>(
           "--random",
           [&](const std::string& text) { selection.random_count = parse_integer("--random", text, 0); },
           "Add N random cases for each operation")
        ->type_name("N");
    app.add_option_function<std::string>(
           "--dtype", [&](const std::string& text) { selection.dtype = parse_dtype(text); },
           "Only this dtype")
        ->type_name(dtype_choices());
    app.add_option("--workers", request.workers,
                   "Processes that take turns on a device (default: up to 5 on NVIDIA, else 1)")
        ->type_name("N")
        ->check(plain_number())
        ->check(CLI::Range(1, 16));
    app.add_option_function<std::string>(
           "--shard", [&](const std::string& text) { request.shard = parse_shard(text); },
           "Only the Ith of N parts of equal cost, from 1")
        ->type_name("I/N");
    add_device_options(app, request);
    app.add_option("--op", request.worker.kernels.operations, "Add operations of your own, as ONNX graphs")
        ->type_name("FILE");
    app.add_option("--kernel", request.worker.kernels.files, "Add your own kernels")
        ->type_name("MANIFEST|FILE.py");
    app.add_option_function<std::vector<std::string>>(
           "--peer", [&](const auto& names) { request.worker.kernels.peers = parse_peers(names); },
           "Add PyTorch as a peer; torch is both torch.eager and torch.compile")
        ->type_name("torch|torch.eager|torch.compile");
    app.add_flag_callback(
        "--no-builtin", [&] { request.runs_builtin_kernels = false; },
        "Run only what --kernel and --peer add");
    app.add_flag_callback("--verify-only", [&] { settings.method.timed = false; }, "Check, and do not time");
    app.add_flag_callback(
        "--hot", [&] { settings.method.cold_cache = false; }, "Do not empty the cache before each sample");
    app.add_option("--shrink", request.reproduction.shrink_seconds,
                   "Time to look for a smaller failing case; 0 for none")
        ->type_name("SECONDS")
        ->check(plain_number())
        ->check(between(0, 1e6))
        ->capture_default_str();
    app.add_option("--baseline", request.baseline, "Fail on a regression from these results")
        ->type_name("RESULTS");
    app.add_option("--versus", request.worker.kernels.earlier_forms,
                   "Time your kernel in turn with its earlier form, and fail on a regression")
        ->type_name("MANIFEST");
    app.add_option("--threshold", request.threshold_percent,
                   fmt::format("The slowdown that is allowed (default {} for --baseline, {} for --versus)",
                               default_threshold_percent, default_paired_threshold_percent))
        ->type_name("PERCENT")
        ->check(plain_number())
        ->check(between(0, 1e6));
    app.add_option("--label", request.label, "Names the run in `nnbench history` (default: the git commit)")
        ->type_name("TEXT");
    add_gate_options(app, request.gate);
    app.add_option("--dump", settings.dump, "Write inputs, outputs and references as .npy files")
        ->type_name("DIR");
    app.add_option("--inputs", settings.inputs, "Take the inputs from NAME.npy files")->type_name("DIR");
    app.add_option("--out", request.out, "Where the results and reports go (default nnbench-results)")
        ->type_name("DIR");
}

}  // namespace

std::expected<Options, int> parse_options(const std::vector<std::string>& words, const Registry& registry) {
    Options options{.request = {.command = shell_command(words),
                                .reproduction = {.program = words.front()},
                                .defers_interrupts = true}};

    CLI::App app("Checks GPU kernels against f64 references, times those that pass, and writes reports.",
                 "nnbench");
    app.set_version_flag("--version", fmt::format("nnbench {}", version()));
    app.require_subcommand(0, 1);
    add_run_options(app, options.request);
    app.add_flag("--events", options.prints_events, "Print progress and results as JSON, one object a line");

    const auto add_action = [&](const char* name, const char* description, Action action) {
        return app.add_subcommand(name, description)->callback([&options, action] {
            options.action = action;
        });
    };
    CLI::App* list = add_action("list", "Print what would run, one result id a line", Action::list);
    add_run_options(*list, options.request);
    list->add_flag("--json", options.json, "Print each case's parameters, tensors and counts too");
    add_action("devices", "Show the devices, and why a backend is absent", Action::devices);
    add_device_options(
        *add_action("selftest", "Prove that the checks catch planted faults", Action::selftest),
        options.request);
    // These parse their own arguments, and are here for the help.
    for (const Command& command : registry.commands) {
        app.add_subcommand(command.name, command.description)->prefix_command()->callback([&command] {
            throw CLI::ValidationError(command.name + " must be the first argument");
        });
    }
    refuse_empty_values(app);
    app.footer(help_footer(registry));
    app.get_formatter()->enable_footer_formatting(false);

    try {
        app.parse(reversed_arguments(std::span(words).subspan(1)));
    } catch (const CLI::ParseError& error) {
        return std::unexpected(app.exit(error) == 0 ? 0 : 2);
    }
    options.request.worker.command = worker_command(options.request.worker.kernels, registry);
    return options;
}

}  // namespace nnbench
