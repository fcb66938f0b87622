// A case as the push constants that `problem_arguments` gives, and what all the kernels do with it.
module problem;

__exported import kernels.common.element;
__exported import kernels.common.grid;

/// In the order of references/matmul/shape.hpp.
public enum Activation { identity, relu, swish, gelu, geluTanh }

/// x · sigmoid(gate), with no infinity on the way.
public float gated(float x, float gate) {
    return gate < -80 ? 0 : x / (1 + exp(-gate));
}

/// The normal distribution function, from Abramowitz and Stegun's 7.1.26. It is within 2e-7.
float normalShare(float x) {
    const float z = min(abs(x) * 0.70710678, 9.0);
    const float t = 1 / (1 + 0.3275911 * z);
    const float tail = 0.5 * t * exp(-z * z) * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return x < 0 ? tail : 1 - tail;
}

public float activate(Activation activation, float x) {
    switch (activation) {
        case Activation.relu: return max(x, 0.0);
        case Activation.swish: return gated(x, x);
        case Activation.gelu: return x * normalShare(x);
        case Activation.geluTanh: return gated(x, clamp(x, -20.0, 20.0) * (1.5957691 + 0.071354816 * min(x * x, 400.0)));
        default: return x;
    }
}

/// One matrix of a factor. Its lines are the rows of a, or the columns of b.
public struct Factor<T : IElement> {
    public T* start;
    public int64_t lines, terms;
    public bool isKMajor;

    public int64_t pitch() { return isKMajor ? terms : lines; }
    public T* at(int64_t line, int64_t term) { return start + (isKMajor ? line * terms + term : term * lines + line); }

    /// How many neighbours in memory there are from an element on: none or fewer if it is outside.
    public int run(int line, int term) {
        if (isKMajor) return line < int(lines) ? int(terms) - term : 0;
        return term < int(terms) ? int(lines) - line : 0;
    }
}

/// A workgroup's part of a tiled product.
public struct Tile {
    public int firstRow, firstColumn;
    public int64_t matrix;
    public int steps;
}

public struct Problem<T : IElement> {
    public T* a;
    public T* b;
    public T* bias;
    public T* c;
    public int64_t batch, m, n, k;
    public int aIsKMajor, bIsKMajor;
    public Activation activation;

    public int64_t outputs() { return batch * m * n; }
    public Factor<T> left(int64_t matrix) { return { a + matrix * m * k, m, k, aIsKMajor != 0 }; }
    public Factor<T> right(int64_t matrix) { return { b + matrix * n * k, n, k, bIsKMajor != 0 }; }
    public float biasAt(int64_t column) { return bias != nullptr ? bias[column].widen() : 0; }

    public void finish(int64_t element, int64_t column, float sum) {
        c[element] = T.narrow(activate(activation, sum + biasAt(column)));
    }

    /// The tile of a workgroup. Past the last one, its `matrix` is too large.
    public Tile tile(int64_t workgroup, int rows, int columns, int stepTerms) {
        // In 32 bits, since NVIDIA's driver can lose a workgroup's 64-bit quotient in the next such division.
        const uint down = (uint(m) + rows - 1) / rows, across = (uint(n) + columns - 1) / columns, number = uint(workgroup);
        return { int(number / across % down) * rows, int(number % across) * columns, number / across / down,
                 (int(k) + stepTerms - 1) / stepTerms };
    }

    /// Stores a sum by its place in the tile, unless that is outside c.
    public void store(Tile tile, int down, int along, float sum) {
        const int row = tile.firstRow + down, column = tile.firstColumn + along;
        if (row >= int(m) || column >= int(n)) return;
        finish((tile.matrix * m + row) * n + column, column, sum);
    }
}
