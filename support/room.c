#include "support/room.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// The C library gives every thread but the first its memory from heaps of this size. It reserves each one's addresses
// whole, and twice as many for a moment, to align it. Where it cannot, every allocation takes a page of its own.
enum { THREAD_HEAP_BYTES = 64 << 20 };

// An allocation of this size could take a promise that is made while it is under way, so it is promised itself.
enum { LARGE_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // over trials, so that each sees the promises before it
static atomic_size_t all_promises;
static atomic_int threads_with_heaps; // that are at work in tilec
static atomic_bool is_limited;        // as of the last trial

static _Thread_local size_t own_promise;

static bool has_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool room_has_limit(void) {
    return has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA);
}

// Maps the memory, and beside it the bare addresses, and gives both back untouched.
static bool can_map(size_t memory, size_t addresses) {
    void *start = mmap(NULL, memory + addresses, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return false;
    bool is_granted = mprotect(start, memory, PROT_READ | PROT_WRITE) == 0;
    munmap(start, memory + addresses);
    return is_granted;
}

static bool try_promise(size_t bytes) {
    bool limits_addresses = has_limit(RLIMIT_AS);
    is_limited = limits_addresses || has_limit(RLIMIT_DATA);
    pthread_mutex_lock(&lock);
    size_t heaps = limits_addresses && threads_with_heaps ? (size_t)threads_with_heaps + 1 : 0;
    bool has_room = can_map(all_promises - own_promise + bytes, heaps * THREAD_HEAP_BYTES);
    if (has_room)
        all_promises += bytes - own_promise;
    pthread_mutex_unlock(&lock);
    return has_room;
}

static void lower_promise(size_t bytes) {
    all_promises -= own_promise - bytes;
    own_promise = bytes;
}

bool room_promise(size_t bytes) {
    if (!bytes)
        lower_promise(0);
    else if (bytes > PTRDIFF_MAX || !try_promise(bytes))
        return false;
    own_promise = bytes;
    return true;
}

void *room_take(size_t bytes, void *(*take)(size_t bytes, void *data), void *data) {
    bool is_contested = is_limited && all_promises;
    if (bytes < LARGE_BYTES && !is_contested)
        return take(bytes, data);
    size_t before = own_promise;
    if (bytes > PTRDIFF_MAX || !room_promise(before + bytes))
        return NULL;
    void *taken = take(bytes, data);
    lower_promise(before);
    return taken;
}

bool room_is_there(size_t bytes) {
    size_t before = own_promise;
    bool is_there = room_promise(before + bytes);
    lower_promise(before);
    return is_there;
}

static void *take_raw(size_t bytes, void *unused) {
    (void)unused;
    return malloc(bytes);
}

static void *take_zeroed(size_t bytes, void *unused) {
    (void)unused;
    return calloc(1, bytes);
}

void *room_malloc(size_t size) {
    return room_take(size, take_raw, NULL);
}

void *room_calloc(size_t size) {
    return room_take(size, take_zeroed, NULL);
}

// Zero until it is known.
static _Thread_local enum { MAIN_THREAD = 1, OTHER_THREAD } own_kind;
static _Thread_local int entries;

bool room_enter(void) {
    if (!own_kind)
        own_kind = syscall(SYS_gettid) == getpid() ? MAIN_THREAD : OTHER_THREAD;
    if (entries++ > 0 || own_kind == MAIN_THREAD)
        return true;
    threads_with_heaps++;
    if (!is_limited || !all_promises || room_is_there(1))
        return true;
    room_leave();
    return false;
}

void room_leave(void) {
    if (--entries > 0)
        return;
    lower_promise(0);
    threads_with_heaps -= own_kind == OTHER_THREAD;
}
