# Finds what tilec builds with, and gathers it in the target tilec_dependencies. Installs nothing.
# scripts/setup puts into .deps/ only what the system lacks or has too old, so that folder is searched first.
set(deps_folder ${PROJECT_SOURCE_DIR}/.deps)

find_program(TILEC_LLVM_CONFIG NAMES llvm-config-22 llvm-config NAMES_PER_DIR HINTS ${deps_folder}/llvm/bin)
if(NOT TILEC_LLVM_CONFIG)
    message(FATAL_ERROR "tilec needs LLVM 22. Run `make`, which installs it, or set TILEC_LLVM_CONFIG.")
endif()
function(llvm_config result)
    execute_process(COMMAND ${TILEC_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                    COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(output UNIX_COMMAND "${output}")
    set(${result} ${output} PARENT_SCOPE)
endfunction()

llvm_config(TILEC_LLVM_VERSION --version)
if(TILEC_LLVM_VERSION VERSION_LESS 22)
    # Older versions silently drop launch bounds and copy tensor maps to local memory.
    message(FATAL_ERROR "tilec needs LLVM 22, but ${TILEC_LLVM_CONFIG} is ${TILEC_LLVM_VERSION}. Run `make`.")
endif()
# In a conda prefix, LLVM's headers lie among others, such as an iconv.h, that must not hide the system's.
llvm_config(llvm_headers --includedir)
set(llvm_include_dir ${PROJECT_BINARY_DIR}/llvm-include)
file(MAKE_DIRECTORY ${llvm_include_dir})
foreach(folder llvm llvm-c)
    file(CREATE_LINK ${llvm_headers}/${folder} ${llvm_include_dir}/${folder} SYMBOLIC)
endforeach()
llvm_config(TILEC_LLVM_BIN_DIR --bindir)
if(TILEC_SHARED_LLVM)
    llvm_config(TILEC_LLVM_LIBRARIES --link-shared --libfiles)
else()
    llvm_config(TILEC_LLVM_LIBRARIES --link-static --libfiles nvptx irreader linker passes)
endif()

set(cuda_roots ${deps_folder}/cuda/nvidia/cu13 ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(TILEC_CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_file(TILEC_LIBDEVICE libdevice.10.bc HINTS ${cuda_roots} PATH_SUFFIXES nvvm/libdevice REQUIRED)
find_path(TILEC_UTHASH_INCLUDE_DIR uthash.h REQUIRED)
find_program(TILEC_PTXAS ptxas HINTS ${cuda_roots} PATH_SUFFIXES bin)
find_library(TILEC_JANSSON NAMES libjansson.a REQUIRED)
find_path(TILEC_JANSSON_INCLUDE_DIR jansson.h REQUIRED)
# For tests, which need NumPy and ml_dtypes in it.
find_program(TILEC_PYTHON python3 HINTS ${deps_folder}/python/bin)
find_program(TILEC_GNU_LINKER NAMES ld.bfd ld REQUIRED)
find_program(TILEC_GNU_OBJCOPY objcopy REQUIRED)
find_package(Threads REQUIRED)

add_library(tilec_dependencies INTERFACE)
target_include_directories(tilec_dependencies SYSTEM INTERFACE ${llvm_include_dir} ${TILEC_CUDA_INCLUDE_DIR}
                           ${TILEC_UTHASH_INCLUDE_DIR} ${TILEC_JANSSON_INCLUDE_DIR})
target_link_libraries(tilec_dependencies INTERFACE ${TILEC_LLVM_LIBRARIES} stdc++ m z zstd Threads::Threads
                      ${CMAKE_DL_LIBS})
