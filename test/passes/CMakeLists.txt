# Each .tile or .ir file here is one test. `tilec compile FILE` runs with the arguments on each of its `RUN:` lines,
# and FileCheck matches all that it prints against the file's `CHECK` lines.
find_program(TILEC_FILECHECK NAMES FileCheck FileCheck-22 HINTS ${TILEC_LLVM_BIN_DIR} REQUIRED)

file(GLOB cases CONFIGURE_DEPENDS *.tile *.ir)
foreach(case IN LISTS cases)
    cmake_path(GET case STEM name)
    add_test(NAME passes_${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check.sh $<TARGET_FILE:tilec_command>
                                         ${TILEC_FILECHECK} ${case})
endforeach()

add_test(NAME ir_round_trips COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/round_trip.sh $<TARGET_FILE:tilec_command>
                                     ${PROJECT_SOURCE_DIR}/examples)
