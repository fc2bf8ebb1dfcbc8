function(conformance_test name)
    add_test(NAME conformance_${name} COMMAND ${TILEC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                                              --tilec $<TARGET_FILE:tilec_command> ${ARGN})
    set_tests_properties(conformance_${name} PROPERTIES PROCESSORS 2 TIMEOUT 900)
endfunction()

conformance_test(sim --device sim --arch sm_90a --extra=--sanitize)
conformance_test(ref --device ref)
# What an older architecture compiles differently: tensor cores, fp8 and atomics.
conformance_test(sm_80 --device sim --arch sm_80 benchmark_kernels dots. casts. atomics.)
