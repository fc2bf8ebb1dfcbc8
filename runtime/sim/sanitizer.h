// The checks of global memory that a launch may ask for. Call these only where the machine has a sanitizer.
#ifndef TILEC_RUNTIME_SIM_SANITIZER_H
#define TILEC_RUNTIME_SIM_SANITIZER_H

#include "runtime/sim/memory.h"
#include "runtime/sim/shadow.h"

// Programs whose numbers differ by a multiple of this share an entry of each clock. That bounds memory and time on any
// grid, and may hide a race but never invents one.
enum { GRID_CLOCK_ENTRIES = 64 };

// For each entry, the time before which its programs' accesses are past.
typedef struct GridClock {
    uint32_t of[GRID_CLOCK_ENTRIES];
} GridClock;

// A program releases and acquires as a whole.
struct GridOrder {
    GridClock past;
    GridClock fenced;              // what its relaxed writes release: all that was past at its last release fence
    GridClock observed[MAX_WARPS]; // what each warp's relaxed reads found, which its next acquire fence makes past
    bool has_fenced;
};

struct Sanitizer {
    Shadow shadow;
    Table released; // by the number of a 32-bit word: the GridClock of all releases there
    uint32_t time;  // grows at each release
};

// grid_order.c. A strong access reads before it is checked, and writes after.
void sim_order_strong_read(Warp *warp, const Access *access);
void sim_order_strong_write(Warp *warp, const Access *access);
void sim_order_fence(Warp *warp);

// global_checks.c. Each records the warp's current access, and faults if it races or reads what nothing has written.
// Call them before the bytes change.
void sim_check_global_read(Warp *warp, int lane, const unsigned char *bytes, int size);
void sim_check_global_write(Warp *warp, int lane, const unsigned char *bytes, int size, const void *value);

#endif
