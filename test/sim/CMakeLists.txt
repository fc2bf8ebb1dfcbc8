# The simulator alone, for bench/simulator_on_triton.py to load.
add_library(sim_driver MODULE EXCLUDE_FROM_ALL driver.c)
target_link_libraries(sim_driver PRIVATE tilec_core)
