cmake_minimum_required(VERSION 3.22)
project(tilec VERSION 0.1.0 DESCRIPTION "A tile-kernel compiler for Triton's kernel language" LANGUAGES C CXX)

option(TILEC_WERROR "Treat warnings as errors" OFF)
option(TILEC_SHARED_LLVM "Link LLVM's shared library, which links faster but is no good for release" OFF)
option(TILEC_COVERAGE "Count the lines of layouts/, compiler/ and codegen/ that run, for gcov" OFF)
option(TILEC_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Folding and the CPU devices must round each operation on its own.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${TILEC_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/BuildId.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS support/*.c layouts/*.c compiler/*.c codegen/*.c runtime/*.c)
add_library(tilec_core STATIC ${core_sources})
target_include_directories(tilec_core PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tilec_core PUBLIC tilec_dependencies)

# Most tests spend their time in the simulator, so every build but a debug one optimises it.
file(GLOB simulator_sources CONFIGURE_DEPENDS runtime/sim/*.c)
set_source_files_properties(${simulator_sources} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>)

if(TILEC_COVERAGE)
    file(GLOB_RECURSE counted_sources CONFIGURE_DEPENDS layouts/*.c compiler/*.c codegen/*.c)
    set_source_files_properties(${counted_sources} PROPERTIES COMPILE_OPTIONS "--coverage;-fprofile-update=atomic;-O0")
    add_link_options(--coverage)
endif()

file(GLOB prelude_files CONFIGURE_DEPENDS compiler/prelude/*.tile)
foreach(file IN LISTS prelude_files)
    cmake_path(GET file STEM stem)
    tilec_embed(tilec_core embedded_prelude_${stem} ${file})
endforeach()
tilec_embed(tilec_core embedded_libdevice ${TILEC_LIBDEVICE})
tilec_embed_identity(tilec_core)

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(tilec_command ${command_sources})
set_target_properties(tilec_command PROPERTIES OUTPUT_NAME tilec)
target_include_directories(tilec_command SYSTEM PRIVATE ${TILEC_JANSSON_INCLUDE_DIR})
target_link_libraries(tilec_command PRIVATE tilec_core ${TILEC_JANSSON})
target_link_options(tilec_command PRIVATE LINKER:--gc-sections)

include(cmake/Package.cmake)
if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(python)
endif()

if(TILEC_TESTS)
    enable_testing()
    add_subdirectory(test)
endif()
