// The simulator's own encoding of a tensor map; the hardware's is not published.
#ifndef TILEC_RUNTIME_SIM_TENSOR_MAP_H
#define TILEC_RUNTIME_SIM_TENSOR_MAP_H

#include "runtime/sim/sim.h"

// False if sim_encode_tensor_map did not make these bytes.
bool sim_decode_tensor_map(const void *encoded, SimTensorMap *map);

#endif
