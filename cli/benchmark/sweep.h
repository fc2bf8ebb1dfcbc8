// The points of --sweep. Several sweeps give every combination, with the last varying fastest.
#ifndef TILEC_CLI_BENCHMARK_SWEEP_H
#define TILEC_CLI_BENCHMARK_SWEEP_H

#include "cli/launch.h"

typedef struct Axis {
    const char *title; // as `M=N=K`
    Strings names, values;
} Axis;

typedef struct Sweep {
    LIST(Axis) axes;
    int point_count; // 1 with no axes
} Sweep;

// Its names must mean something to `model`.
Sweep sweep_parse(const Launch *model);

const char *sweep_value(const Sweep *sweep, int point, int axis);

// The axes' titles, or the point's values, with commas between.
const char *sweep_title(Job *job, const Sweep *sweep);
const char *sweep_label(Job *job, const Sweep *sweep, int point);

// A launch like `model`, with the point's values, that lives in `job`.
Launch *sweep_launch(Job *job, const Sweep *sweep, int point, const Launch *model);

bool sweep_has_name(const Sweep *sweep, const char *name);

#endif
