# A relocatable folder: the command, the library, the backends' modules, the shared libraries that they
# need, headers and a CMake package. The target machine supplies glibc and its GPU vendor's libraries.
include(CMakePackageConfigHelpers)

get_directory_property(targets BUILDSYSTEM_TARGETS)
set(modules)
foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "MODULE_LIBRARY")
        list(APPEND modules ${target})
    endif()
endforeach()

# A user's linker need not find what the library itself needs: its run path does that.
target_link_options(nnbench INTERFACE LINKER:--allow-shlib-undefined)
set_target_properties(nnbench ${modules} PROPERTIES INSTALL_RPATH "$ORIGIN")
set_target_properties(nnbench-program PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")

install(TARGETS nnbench nnbench-program EXPORT nnbench RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
set(installed_libraries $<TARGET_FILE_NAME:nnbench>)
foreach(module IN LISTS modules)
    install(TARGETS ${module} LIBRARY DESTINATION lib)
    list(APPEND installed_libraries $<TARGET_FILE_NAME:${module}>)
endforeach()
install(CODE "
    set(built_program \"$<TARGET_FILE:nnbench-program>\")
    set(built_onnx_module \"$<TARGET_FILE:nnbench-onnx>\")
    set(installed_libraries \"${installed_libraries}\")
    set(strip \"${CMAKE_STRIP}\")
    set(CMAKE_OBJDUMP \"${CMAKE_OBJDUMP}\")")
install(SCRIPT cmake/bundle.cmake)

nnbench_glob(headers harness/core/*.hpp harness/cli/command_line.hpp kernels/common/*.hpp kernels/common/*.slang)
foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION include/nnbench/${folder})
endforeach()

set_target_properties(nnbench-program PROPERTIES EXPORT_NAME program)
install(EXPORT nnbench NAMESPACE nnbench:: FILE nnbench-targets.cmake DESTINATION lib/cmake/nnbench)
write_basic_package_version_file(nnbench-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/nnbench-config.cmake cmake/shader_header.cmake ${PROJECT_BINARY_DIR}/nnbench-config-version.cmake
        DESTINATION lib/cmake/nnbench)
install(FILES README.md DESTINATION share/doc/nnbench OPTIONAL)
install(DIRECTORY docs examples DESTINATION share/doc/nnbench)

# With FetchContent, the parent project gets the same function as find_package gives.
include(cmake/shader_header.cmake)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME nnbench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
    include(CPack)
endif()
