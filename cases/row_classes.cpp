#include "cases/row_classes.hpp"

#include <string>

namespace nnbench {

KeyClasses row_length_classes() {
    return {.coarse = tiled_size_classes(1024).coarse, .fine = tiled_size_classes(8192).fine};
}

KeyClasses row_count_classes(bool reaches_millions) {
    KeyClasses classes{.coarse = classes_from({1, 2, 8}, 300),
                       .fine = classes_from({1, 2, 3, 4, 5, 8, 9, 32, 33, 256}, 4096)};
    classes.coarse.push_back({65'537, 0x1p17});
    classes.fine.push_back({65'537, 0x1p17});
    if (reaches_millions)
        classes.fine.insert(classes.fine.end(), {{0x1p20 + 1, 0x1p21}, {0x1p22 + 1, 0x1p23}});
    return classes;
}

double row_cost(double rows, double length) {
    return 3.5e-7 * rows * (length + 1);
}

Parameters random_rows(Random& random) {
    const Index cols = random.pick<Index>({1, 1, 8}) * random.edgy_size(2100);
    return {{"rows", std::to_string(random.edgy_size(cols > 1000 ? 9 : 70))}, {"cols", std::to_string(cols)}};
}

}  // namespace nnbench
