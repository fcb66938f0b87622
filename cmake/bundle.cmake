# Runs at install time, with the variables that install.cmake sets: copies in the shared libraries that the
# command needs, strips everything, and leaves only relative run paths.
cmake_policy(VERSION 3.25...4.4)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
set(folder "$ENV{DESTDIR}${prefix}")

# The other modules are left out of the search: all that they add is the vendors' libraries.
set(CMAKE_GET_RUNTIME_DEPENDENCIES_COMMAND "${CMAKE_OBJDUMP}")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${built_program}" MODULES "${built_onnx_module}" RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|mvec|dl|rt|pthread|util|resolv)\\.so")

set(binaries "${folder}/bin/nnbench")
foreach(library IN LISTS needed)
    cmake_path(GET library FILENAME name)
    if(NOT name IN_LIST installed_libraries)
        message(STATUS "Bundling: ${folder}/lib/${name}")
        file(REAL_PATH "${library}" original)
        file(REMOVE "${folder}/lib/${name}")
        file(COPY_FILE "${original}" "${folder}/lib/${name}")
        file(CHMOD "${folder}/lib/${name}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
        list(APPEND binaries "${folder}/lib/${name}")
        list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/lib/${name}")
    endif()
endforeach()

# Some compilers add a run path of their own, which INSTALL_RPATH would leave in place.
file(RPATH_SET FILE "${folder}/bin/nnbench" NEW_RPATH "$ORIGIN/../lib")
foreach(name IN LISTS installed_libraries)
    file(RPATH_SET FILE "${folder}/lib/${name}" NEW_RPATH "$ORIGIN")
    list(APPEND binaries "${folder}/lib/${name}")
endforeach()

execute_process(COMMAND "${strip}" --strip-unneeded ${binaries} COMMAND_ERROR_IS_FATAL ANY)
