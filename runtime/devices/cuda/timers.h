// The ways to time a stream's work. The GPU's context must be current.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_TIMERS_H
#define TILEC_RUNTIME_DEVICES_CUDA_TIMERS_H

#include "runtime/base/rounds.h"
#include "runtime/devices/cuda/driver.h"

// Each runs the rounds and waits for them.
void time_by_events(Job *job, const Rounds *rounds);
void time_by_wall_clock(Job *job, const Rounds *rounds);
void time_by_graph(Job *job, const Rounds *rounds);
void time_by_cupti(Job *job, const Rounds *rounds);

#endif
