#pragma once

// What a compiled kernel and the emulator know of each other. It includes nothing, to compile quickly.

struct uint3 {
    unsigned x, y, z;
};

inline constexpr int nnbench_max_threads = 1024;
inline constexpr int nnbench_shared_bytes = 64 * 1024;

/// The running thread.
struct NnbenchThread {
    uint3 index;
    uint3 workgroup;
    uint3 workgroup_shape;
    uint3 grid;
    int number;  ///< Within its workgroup.
    int wave_size;

    void (*wait_for_workgroup)();
    /// Gives a value, waits for the wave, and returns the value of each of its lanes.
    const unsigned long long* (*exchange)(unsigned long long value);
    void (*fault)(const char* what, const char* file, int line);
};

/// What a compiled program exports, as `nnbench_kernel`.
struct NnbenchKernel {
    NnbenchThread* thread;
    void (*run)(void** arguments);
    /// Static and dynamic shared memory both lie in the program's zero-initialised data.
    char* data_begin;
    char* data_end;
    char* dynamic_shared;
};

/// What the emulator makes of a plan's TensorMap, for the model in tests/hopper.
struct alignas(64) NnbenchTensorMap {
    char* tensor;
    long long stride_bytes[4];
    int shape[5];
    short box[5], steps[5], lower_corner[3], upper_corner[3];
    unsigned char rank, element_bytes, swizzle_bytes;
    bool is_im2col, rounds_to_tf32;
};
