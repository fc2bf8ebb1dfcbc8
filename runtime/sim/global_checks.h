// The checks of global memory: races, asynchronous copies, and reads of what nothing has written. They see only the
// lanes that an Access calls watched, since memory that the kernel cannot write has no races.
#ifndef TILEC_RUNTIME_SIM_GLOBAL_CHECKS_H
#define TILEC_RUNTIME_SIM_GLOBAL_CHECKS_H

#include "runtime/sim/memory.h"

// grid_order.c. A strong access reads before it is checked.
void sim_order_strong_read(Warp *warp, const Access *access);
// What the warp's current instruction, a strong write, releases: a reference, or null.
Release *sim_release_of_write(Warp *warp);
// A reference to what a cell releases after a write that releases `added`.
Release *sim_join_releases(Shadow *shadow, Release *earlier, Release *added);
void sim_order_fence(Warp *warp);
void sim_order_proxy_fence(Warp *warp);

// global_checks.c
typedef enum Deed {
    DEED_READ,
    DEED_WRITE,
    DEED_START_READ, // by an asynchronous copy
    DEED_START_WRITE,
    DEED_FINISH_READ, // at a wait for groups, which orders it as the waiting warp's own
    DEED_FINISH_WRITE,
    DEED_LAND, // a bulk load has completed its mbarrier, which orders it
} Deed;

// The warp's current instruction does this to all the bytes that it then passes to sim_check_global.
void sim_begin_deed(Warp *warp, Deed deed);
// Call it before the bytes change. `value` is null for a read.
void sim_check_global(Warp *warp, int lane, const unsigned char *bytes, int size, const void *value);
// Reports the races for values that the program's warps turned out to use.
void sim_check_suspects(Program *program);

#endif
