<?xml version="1.0"?>
<testsuites name="nnbench" tests="2" failures="0" errors="0" skipped="0">
  <testsuite name="llvmpipe (LLVM 23.1.1, 256 bits) (CPU)" tests="2" failures="0" errors="0" skipped="0">
    <properties>
      <property name="vulkan driver" value="llvmpipe Mesa 26.2.3 (LLVM 23.1.1)" />
      <property name="date" value="2026-12-29T13:30:58Z" />
      <property name="seed" value="0" />
      <property name="method" value="cold cache, sampled until the median's 95% interval is within 2% or for 0.1 s" />
    </properties>
    <testcase classname="sgd/count4099/f32" name="vulkan.vector" time="0.000080807" />
    <testcase classname="sgd/count5/f32" name="vulkan.vector" time="0.000063859" />
  </testsuite>
</testsuites>
