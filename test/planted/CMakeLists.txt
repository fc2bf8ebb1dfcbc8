# Planting the faults takes many minutes, and is left to `make planted`.
add_test(NAME planted_patterns COMMAND ${TILEC_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py --check)
