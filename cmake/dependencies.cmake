# Every outside package, gathered in one target that the library and its tests link privately.
# Some packages below set this themselves, which would change every compile command at the second configure.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(Vulkan 1.4 REQUIRED)
find_package(benchmark 1.9 REQUIRED)
find_package(CLI11 2.4 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt 11 REQUIRED)
find_package(inja REQUIRED)
find_package(muparser REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(reproc++ REQUIRED)
find_package(tomlplusplus REQUIRED)
find_path(NNBENCH_VMA_INCLUDE vk_mem_alloc.h PATH_SUFFIXES vma HINTS ${Vulkan_INCLUDE_DIRS} REQUIRED)
find_path(NNBENCH_XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(NNBENCH_CSV_INCLUDE csv.h REQUIRED)
find_library(NNBENCH_CSV_LIBRARY csv REQUIRED)
find_path(NNBENCH_FFI_INCLUDE ffi.h REQUIRED)
find_library(NNBENCH_FFI_LIBRARY ffi REQUIRED)
find_path(NNBENCH_SPIRV_HEADERS_INCLUDE spirv/unified1/spirv.hpp11 HINTS ${Vulkan_INCLUDE_DIRS} REQUIRED)
find_path(NNBENCH_SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h HINTS ${Vulkan_INCLUDE_DIRS} REQUIRED)
find_library(NNBENCH_SPIRV_TOOLS_LIBRARY NAMES SPIRV-Tools-shared SPIRV-Tools HINTS $ENV{VULKAN_SDK}/lib REQUIRED)
find_program(NNBENCH_SLANGC slangc HINTS $ENV{VULKAN_SDK}/bin REQUIRED)

add_library(nnbench-dependencies INTERFACE)
target_include_directories(nnbench-dependencies SYSTEM INTERFACE
    ${NNBENCH_VMA_INCLUDE} ${NNBENCH_XXHASH_INCLUDE} ${NNBENCH_CSV_INCLUDE} ${NNBENCH_FFI_INCLUDE}
    ${NNBENCH_SPIRV_HEADERS_INCLUDE} ${NNBENCH_SPIRV_TOOLS_INCLUDE})
target_link_libraries(nnbench-dependencies INTERFACE
    Threads::Threads Vulkan::Vulkan benchmark::benchmark CLI11::CLI11 Eigen3::Eigen fmt::fmt
    pantor::inja muparser::muparser nlohmann_json::nlohmann_json PNG::PNG
    pugixml::pugixml reproc++ tomlplusplus::tomlplusplus ${NNBENCH_CSV_LIBRARY} ${NNBENCH_SPIRV_TOOLS_LIBRARY}
    ${NNBENCH_FFI_LIBRARY} ${CMAKE_DL_LIBS})
