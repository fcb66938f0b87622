#pragma once

#include <cuda_bf16.h>
#include <stdio.h>

template <class D, class T>
void print_first(const D* values, T tolerance) {
    printf("%f %f\n", (double)values[0], (double)tolerance);
}
