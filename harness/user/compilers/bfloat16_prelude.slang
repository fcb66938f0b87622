// Compiled beside a user's shader whose T is bfloat16, so that what it does with `half` still compiles. Slang
// finds a common type only for its own scalars. As with `half`, anything mixed with a float is a float.
import bfloat16;

/// A function that is generic over this takes bfloat16, and nothing that merely converts to it.
interface IBFloat16 {
    __init(float value);
    float toFloat();
}

extension bfloat16 : IBFloat16 {}

#define NNBENCH_MIXED(Result, name, expression) \
    Result name<B : IBFloat16>(B left, float b) { const float a = left.toFloat(); return expression; } \
    Result name<B : IBFloat16>(float a, B right) { const float b = right.toFloat(); return expression; }

#define NNBENCH_ARITHMETIC(symbol, assignment) \
    NNBENCH_MIXED(float, operator symbol, a symbol b) \
    float operator assignment<B : IBFloat16>(inout float a, B b) { return a = a symbol b.toFloat(); } \
    B operator assignment<B : IBFloat16>(inout B a, float b) { return a = B(a.toFloat() symbol b); } \
    B operator assignment<B : IBFloat16>(inout B a, B b) { return a = B(a.toFloat() symbol b.toFloat()); } \
    void operator assignment<B : IBFloat16, let N : int>(inout vector<float, N> a, B b) { a = a symbol b.toFloat(); }

#define NNBENCH_UNARY(name) \
    B name<B : IBFloat16>(B value) { return B(name(value.toFloat())); }

NNBENCH_ARITHMETIC(+, +=)
NNBENCH_ARITHMETIC(-, -=)
NNBENCH_ARITHMETIC(*, *=)
NNBENCH_ARITHMETIC(/, /=)
NNBENCH_MIXED(bool, operator==, a == b)
NNBENCH_MIXED(bool, operator!=, a != b)
NNBENCH_MIXED(bool, operator< , a < b)
NNBENCH_MIXED(bool, operator<=, a <= b)
NNBENCH_MIXED(bool, operator> , a > b)
NNBENCH_MIXED(bool, operator>=, a >= b)
NNBENCH_MIXED(float, max, max(a, b))
NNBENCH_MIXED(float, min, min(a, b))
NNBENCH_UNARY(abs)
NNBENCH_UNARY(exp)
NNBENCH_UNARY(exp2)
NNBENCH_UNARY(log)
NNBENCH_UNARY(log2)
NNBENCH_UNARY(rsqrt)
NNBENCH_UNARY(sqrt)
NNBENCH_UNARY(tanh)

[Differentiable] float fma(float a, float b, float c) {
    return fma<float>(a, b, c);
}

/// Gives `inside ? x[i] : 0` a type. Only the chosen side is evaluated: the compiler never calls this.
float operator?:(bool condition, float chosen, float other) {
    return select(condition, chosen, other);
}
