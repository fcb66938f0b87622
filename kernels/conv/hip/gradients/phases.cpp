#include "kernels/conv/hip/gradients/phases.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {

void define_phases(Program& program, const conv::DgradAsForward& form) {
    for (int number = 0; number < 3; ++number) {
        const conv::PhaseAxis& axis = form.axes[number];
        program.defines[fmt::format("PHASES_{}", "DHW"[number])] = fmt::format(
            "Axis<{}>, Axis<{}>, {}, {}, {}, {}", axis_macro(form.shape.axes[number]),
            axis_macro(form.forward.axes[number]), axis.phases, axis.spacing, axis.lead, axis.first_block);
    }
}

std::vector<Place> places_of(const conv::DgradAsForward& form) {
    std::vector<Place> places{{.taps = 1}};
    for (int number = 0; number < 3; ++number) {
        const ConvAxis& axis = form.shape.axes[number];
        std::vector<Place> finer;
        for (const Place& outer : places) {
            for (Index place = 0; place < axis.stride; ++place) {
                const Index first_tap = (place + axis.stride - form.axes[number].lead) % axis.stride;
                finer.push_back({outer.number * axis.stride + place,
                                 outer.taps * ceil_div(axis.filter - first_tap, axis.stride)});
            }
        }
        places = std::move(finer);
    }
    std::ranges::stable_sort(places, std::greater{}, &Place::taps);
    return places;
}

}  // namespace nnbench::conv_hip
