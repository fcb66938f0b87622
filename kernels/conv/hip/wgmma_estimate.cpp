// A model of wgmma.hip's time on an H100, in a multiprocessor's cycles. Its terms follow the hardware, and
// its constants are fitted to the measured times of many configurations of many layers.

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/conv/hip/estimates.hpp"
#include "kernels/conv/hip/gradients/phases.hpp"
#include "kernels/conv/hip/wgmma_tiling.hpp"

namespace nnbench::conv_hip {
namespace {

// Launches and memory. Rates are a multiprocessor's, in bytes a cycle.
constexpr double launch_latency = 8890;
constexpr double pack_latency = 2150;
constexpr double split_latency = 2020;
constexpr double memory_rate = 17.5;
constexpr double cached_write_share = 0.829;
constexpr double memory_overlap_loss = 0.274;
constexpr double reread_loss = 0.507;
constexpr double lattice_reread_loss = 0.3;
constexpr double shared_line_loss = 0.2;
constexpr double weight_reread_loss = 0.272;
constexpr double pack_rate = 18.6;
constexpr double fold_penalty = 2.39;
constexpr double padding_penalty = 1.32;
constexpr double split_rate = 11;
constexpr double first_stage_rate = 56.9;

// The main loop.
constexpr double step_overhead = 16.4;
constexpr double consumer_latency = 5.1;
constexpr double split_run_cycles = 9.71;
constexpr double split_run_latency = 183;
constexpr double gap_loss = 0.00391;
constexpr double split_gap_loss = 0.236;
constexpr double split_slice_cycles = 7.6;
constexpr double shared_rate = 142;
constexpr double shared_write_share = 0.378;
constexpr double overlap_loss = 0.0491;

// Tensor copies: cycles for each row, and more for each of its bytes.
constexpr double copy_latency = 686;
constexpr double im2col_row = 1.18;
constexpr double box_row = 0.565;
constexpr double lattice_row = 1.2;
constexpr double lattice_latency = 1300;
constexpr double input_byte = 0.00567;
constexpr double ragged_input_row = 1.35;
constexpr double straddling_input_row = 0.458;
constexpr double weight_row = 0.391;
constexpr double weight_byte = 0.00634;
constexpr double ragged_weight_row = 2.34;
constexpr double shared_weight_row = 16.8;
constexpr double overhang_row = 1.48;
constexpr double padding_row = 3.23;
constexpr double copy_issue = 2.46;
constexpr double uncontended_share = 0.205;

// Gathers.
constexpr double load_latency = 617;
constexpr double gather_step_overhead = 127;
constexpr double round_cycles = 28.6;
constexpr double position_cycles = 172;
constexpr double load_cycles = 3.75;
constexpr double transposing_load_cycles = 17.7;
constexpr double tap_cycles = 30.1;
constexpr double folded_line_share = 0.388;
constexpr double line_cycles = 0.0842;
constexpr double line_shared_cycles = 1.09;
constexpr double weight_line_cycles = 0.329;
constexpr double weight_batch_latency = 940;

// Stores: cycles for each 128 bytes, by the kind.
constexpr double store_latency = 29.2;
constexpr double element_store = 4.54;
constexpr double short_element_store = 15.8;
constexpr double short_scattered_store = 25.6;
constexpr double vector_store = 4.55;
constexpr double scattered_store = 4.93;
constexpr double row_store = 2.32;
constexpr double row_conflict = 0.586;
constexpr double tensor_store = 2.92;
constexpr double tensor_store_row = 0.544;
constexpr double plane_store = 6.81;
constexpr double line_store = 7.33;
constexpr double narrow_line_store = 22.7;
constexpr double staggered_store_share = 0.632;
constexpr double lockstep_store_share = 0.21;
constexpr double store_copy_share = 0.858;

constexpr Index cache_bytes = 25 << 20;  ///< What each multiprocessor sees of the L2 cache.

class Estimate {
public:
    Estimate(const WgmmaTiling& tiling, const PackedJob& packed, const DeviceInfo& device)
        : tiling_(tiling), packed_(packed), job_(packed.job), units_(device.compute_units) {}

    [[nodiscard]] double total() const {
        const double store = store_cycles();
        // One consumer multiplies while another stores, most of all where resident weights let them drift
        // apart.
        const double hidden = store * (1 - 1 / real(tiling_.consumers)) *
                              (tiling_.resident ? staggered_store_share : lockstep_store_share);
        const double items = real(ceil_div(tiling_.work_items, tiling_.workgroups));
        const double steps = item_steps();
        const double on_chip =
            items * (steps * step_cycles(store_copy_share * store / steps) + store - hidden) + hidden;
        const double outputs = real(job_.places() * job_.pixels() * job_.shape.k);
        // Tiles of other pixels ask for the same weights, and not all at the same time.
        const double weights =
            real(job_.shape.k * job_.shape.reduction() / packed_.joined) *
            (1 + weight_reread_loss * real(std::min<Index>(4, job_.pixels() / tiling_.pixels())));
        const double bytes = real(size_of(job_.dtype)) *
                             (inputs() * rereads() * line_sharing() + weights + cached_write_share * outputs);
        // The last items leave some multiprocessors idle, and memory with them.
        const double balance = std::sqrt(items * units_ / real(tiling_.work_items));
        const double adding =
            tiling_.splits == 1 ? 0
                                : split_latency + 4 * outputs * real(tiling_.splits) / (split_rate * units_);
        return launch_latency + (tiling_.packs_x(packed_) ? pack_cycles(packed_.x) : 0) +
               (tiling_.packs_w(packed_) ? pack_cycles(packed_.w) : 0) + start_cycles() +
               slowest({on_chip, balance * bytes / (memory_rate * units_)}, memory_overlap_loss) + adding;
    }

private:
    /// On average, in the first workgroup, which has the most.
    [[nodiscard]] double item_steps() const {
        if (!job_.strided_dgrad) return real(ceil_div(tiling_.steps, tiling_.splits));
        Index items = 0;
        Index own_items = 0;
        Index own_taps = 0;
        for (const Place& place : places_of(*job_.strided_dgrad)) {
            items += tiling_.work_items / job_.places();
            const Index before = std::exchange(own_items, ceil_div(items, tiling_.workgroups));
            own_taps += (own_items - before) * place.taps;
        }
        return real(own_taps) / real(own_items) * real(tiling_.steps) / real(job_.shape.taps());
    }

    /// The mean step's share of the longest one's taps.
    [[nodiscard]] double tap_share() const {
        return real(tiling_.tap_steps) / real(tiling_.steps * tiling_.step_taps);
    }

    /// The elements of x that are read.
    [[nodiscard]] double inputs() const {
        const bool folds = tiling_.gathers() && !is_pointwise(packed_.x.gather);
        const ConvShape& shape = folds ? packed_.x.gather : job_.shape;
        const Index channels = tiling_.gathers() ? packed_.x.gather.c : shape.c;
        return real(shape.n * std::min(shape.in_positions(), shape.out_positions() * shape.taps()) *
                    channels);
    }

    [[nodiscard]] bool reads_lattices() const { return tiling_.feed == Feed::halo && is_strided(job_.shape); }

    /// The workgroups of narrow groups drift apart, and then each asks for its part of a cache line alone.
    [[nodiscard]] double line_sharing() const {
        const Index group_bytes = job_.shape.channels_per_group() * size_of(job_.dtype);
        return job_.shape.groups > 1 && group_bytes < 128
                   ? 1 + shared_line_loss * (1 - real(group_bytes) / 128)
                   : 1;
    }

    /// The taps of im2col read an input several times, from memory if the tiles in flight overflow the L2
    /// cache. Lattices come back to its neighbours.
    [[nodiscard]] double rereads() const {
        const ConvShape& shape = job_.shape;
        const Index strides = shape.axes[0].stride * shape.axes[1].stride * shape.axes[2].stride;
        if ((tiling_.feed == Feed::halo && !reads_lattices()) || shape.taps() <= strides) return 1;
        const double in_flight =
            real(tiling_.pixels() * strides * shape.c * size_of(job_.dtype)) * real(tiling_.workgroups) /
            real(shape.groups * ceil_div(shape.filters_per_group(), tiling_.columns) * tiling_.splits);
        return 1 + (reads_lattices() ? lattice_reread_loss : reread_loss) *
                       std::min(in_flight / cache_bytes, 2.0);
    }

    [[nodiscard]] double pack_cycles(const Pack& pack) const {
        const ConvShape& source = pack.gather;
        const double read = real(source.n * source.in_positions() * source.c * size_of(job_.dtype));
        const double written = real(pack.bytes(job_.dtype)) * (source.taps() > 1   ? fold_penalty
                                                               : pack.transposes() ? 1
                                                                                   : padding_penalty);
        return pack_latency + (read + written) / (pack_rate * units_);
    }

    /// Nothing overlaps the first inputs' way from memory, or that of resident weights.
    [[nodiscard]] double start_cycles() const {
        const double inputs = real(tiling_.input_rows * tiling_.row_bytes) / first_stage_rate;
        if (!tiling_.gathers_weights)
            return inputs + weight_copy_cycles() * real(tiling_.resident ? tiling_.steps : 1);
        const GatherShare& share = tiling_.w_share;
        // Neighbouring lanes take neighbouring taps, and with one tap a step, other filters.
        const double lanes_in_row = real(tiling_.row_bytes / share.unit_bytes);
        const double lines =
            std::min(32 / (packed_.w.gather.layout == Layout::last ? lanes_in_row : 1),
                     real(job_.shape.reduction() * size_of(job_.dtype)) / 4 / real(tiling_.step_taps));
        return inputs + real(ceil_div(share.rounds, share.batch)) * weight_batch_latency +
               real(share.units * share.unit_loads) / 32 * (1 + lines) * weight_line_cycles;
    }

    [[nodiscard]] double weight_copy_cycles() const {
        // Rows past the last filter are the slowest of all. Over many items, other tiles make up for them.
        const double overhang = real(round_up(job_.shape.k, tiling_.columns) - job_.shape.k) /
                                real(std::min(ceil_div(tiling_.work_items, tiling_.workgroups),
                                              ceil_div(job_.shape.k, tiling_.columns)));
        const bool shares_lines = job_.shape.reduction() * size_of(job_.dtype) < 128;
        const bool is_ragged = job_.shape.channels_per_group() * size_of(job_.dtype) % 32 != 0;
        const Index row_bytes = tiling_.weight_row_bytes(packed_);
        const double row = weight_row + weight_byte * real(row_bytes) + (is_ragged ? ragged_weight_row : 0) +
                           (shares_lines ? shared_weight_row : 0);
        return tap_share() *
               (real(tiling_.weight_rows * tiling_.row_bytes / packed_.joined / row_bytes) * row +
                (copy_issue + overhang_row * overhang) * real(tiling_.step_taps));
    }

    /// The cache lines that a step's gather asks for, counted once for each instruction.
    [[nodiscard]] double gathered_lines() const {
        const GatherShare& share = tiling_.x_share;
        const Pack& pack = packed_.x;
        const double size = real(size_of(job_.dtype));
        const double run = real(tiling_.feed == Feed::halo ? tiling_.halo(job_.shape, 2) : tiling_.pixels());
        const double lanes_in_row =
            pack.gather.layout == Layout::last ? real(tiling_.row_bytes / share.unit_bytes) : 1;
        const double pixels = 32 * real(share.load_pixels) / lanes_in_row;
        const Index stride =
            pack.gather.axes[2].stride * (tiling_.feed == Feed::halo ? 1 : job_.shape.axes[2].stride);
        const double pitch = size * real(stride * (pack.gather.layout == Layout::last ? pack.gather.c : 1));
        // The loads of a fold mostly hit the lines of the one before.
        return real(share.units * share.unit_loads) / 32 *
               (pixels * std::min(pitch / 128, 1.0) + 0.5 + pixels / run) *
               (pack.gather.taps() > 1 ? folded_line_share : 1);
    }

    [[nodiscard]] double gather_cycles() const {
        const GatherShare& share = tiling_.x_share;
        const bool is_flat = is_pointwise(job_.shape) && is_pointwise(packed_.x.gather);
        // Where a unit is not a pixel's whole row, each load after its first works out a tap anew.
        const Index terms = packed_.x.gather.reduction();
        const bool finds_taps = packed_.x.gather.taps() > 1 && terms * size_of(job_.dtype) > share.unit_bytes;
        const double load = packed_.x.transposes() ? transposing_load_cycles : load_cycles;
        const double round = round_cycles + load * real(share.unit_loads) +
                             (finds_taps ? tap_cycles * real(share.unit_loads - 1) : 0) +
                             (is_flat || tiling_.feed == Feed::halo ? 0 : position_cycles);
        const double team =
            real(ceil_div(share.rounds, share.batch)) * load_latency + real(share.rounds) * round;
        return team / real(tiling_.gather_teams) + gathered_lines() * line_cycles;
    }

    /// `storing` is the share of a step that the way to the L2 cache spends on outputs.
    [[nodiscard]] double step_cycles(double storing) const {
        const bool floats = job_.splits_floats();
        const double columns = real(tiling_.columns / packed_.joined);
        const double own_slices = tap_share() * real(tiling_.slices() * tiling_.blocks);
        const double products = floats ? 3 : 1;
        const double runs = floats ? own_slices / real(tiling_.run) : 0;
        const double own_tensor = own_slices * products * columns / 2 + split_run_cycles * runs;
        const double alone = own_tensor + (floats ? runs * (split_run_latency + columns) : consumer_latency);

        const double weight_rows =
            tiling_.resident ? 0 : tap_share() * real(tiling_.weight_rows / packed_.joined);
        const double written = (real(tiling_.input_rows) + weight_rows) * real(tiling_.row_bytes);
        const double shared = (own_slices * real(tiling_.consumers) * (64 + products * columns) * 32 +
                               shared_write_share * written) /
                                  shared_rate +
                              (tiling_.gathers() ? gathered_lines() * line_shared_cycles : 0);

        const bool is_box = tiling_.feed == Feed::halo || is_pointwise(job_.shape);
        const Index pixel_bytes = job_.shape.c * size_of(job_.dtype);
        const double input_row = (reads_lattices() ? lattice_row
                                  : is_box         ? box_row
                                                   : im2col_row + padding_row * padded_share(job_.shape)) +
                                 input_byte * real(tiling_.row_bytes) +
                                 (pixel_bytes % 32 != 0 ? ragged_input_row : 0) +
                                 (pixel_bytes % tiling_.row_bytes != 0 ? straddling_input_row : 0);
        const double contention =
            uncontended_share + (1 - uncontended_share) * real(tiling_.workgroups) / units_;
        const double copies = contention * ((tiling_.resident ? 0 : weight_copy_cycles()) +
                                            (tiling_.gathers() ? 0 : real(tiling_.input_rows) * input_row));
        const double refill =
            tiling_.gathers()
                ? gather_cycles()
                : ((reads_lattices() ? lattice_latency : copy_latency) + copies) / real(tiling_.stages - 1);
        // More consumers fill more of the gaps that each leaves.
        const double gaps =
            floats ? split_gap_loss * alone + split_slice_cycles * own_slices * real(tiling_.consumers)
                   : gap_loss * own_slices * 64;
        return step_overhead + (tiling_.gathers() ? gather_step_overhead : 0) + gaps +
               slowest({std::max(own_tensor * real(tiling_.consumers), alone), shared,
                        std::max(copies + storing, refill)},
                       overlap_loss);
    }

    [[nodiscard]] double store_cycles() const {
        const Index size = size_of(tiling_.output_dtype(job_));
        const Index filters = std::min(tiling_.columns, job_.shape.filters_per_group());
        return store_latency + real(tiling_.pixels() * filters * size) / 128 * line_store_cycles(size);
    }

    [[nodiscard]] double line_store_cycles(Index size) const {
        const bool is_first = job_.shape.layout == Layout::first;
        const bool has_short_runs = tiling_.feed == Feed::halo && tiling_.block_width == 8;
        switch (tiling_.store) {
            case Store::elements:
                return size == 4 ? element_store : is_first ? short_scattered_store : short_element_store;
            case Store::vectors:
                return vector_store + (is_first ? scattered_store * (has_short_runs ? 3 : 1) : 0);
            case Store::lines:
                return line_store + narrow_line_store / real(tiling_.store_bytes) +
                       (has_short_runs ? 3 * scattered_store : 0);
            case Store::rows:
                return row_store + row_conflict * real(widest_dividing(job_.shape.k * size, 128)) / 16;
            case Store::tensor:
                return tensor_store + tensor_store_row * 128 / real(tiling_.store_bytes);
            case Store::planes:
                return plane_store;
        }
        std::unreachable();
    }

    const WgmmaTiling& tiling_;
    const PackedJob& packed_;
    const Job& job_;
    double units_;
};

}  // namespace

double estimated_cycles(const WgmmaTiling& tiling, const PackedJob& packed, const DeviceInfo& device) {
    return Estimate(tiling, packed, device).total();
}

}  // namespace nnbench::conv_hip
