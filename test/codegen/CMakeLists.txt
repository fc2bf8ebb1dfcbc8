# Each file is a kernel, with the commands to run on it and what they must print. See check.sh.
find_program(TILEC_FILECHECK FileCheck HINTS ${TILEC_LLVM_BIN_DIR} ${TILEC_LLVM_BIN_DIR}/../libexec/llvm REQUIRED)
file(GLOB cases CONFIGURE_DEPENDS *.tile *.layouts)
foreach(file IN LISTS cases)
    cmake_path(GET file STEM name)
    add_test(NAME codegen.${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh $<TARGET_FILE:tilec_command>
             ${TILEC_FILECHECK} "$<$<BOOL:${TILEC_PTXAS}>:${TILEC_PTXAS}>" ${file})
endforeach()
