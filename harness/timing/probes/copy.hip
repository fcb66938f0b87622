// A copy, bound by memory.
#include "harness/timing/probes/probe.hiph"

extern "C" __global__ void copy_probe(const uint4* from, uint4* to) {
    to[thread_index()] = from[thread_index()];
}
