# find_package(nnbench) gives nnbench::nnbench, nnbench::program and nnbench_shader_header().
include(${CMAKE_CURRENT_LIST_DIR}/nnbench-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/shader_header.cmake)
