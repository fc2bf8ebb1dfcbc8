#include "runtime/base/threads.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/room.h"

// A stack of the usual 8 MiB that is mostly unused holds the front end at its deepest.
enum { OWN_STACK_BYTES = 16 << 20, DEEP_STACK_BYTES = 7 << 20 };

typedef struct Start {
    pthread_t *thread;
    void *(*body)(void *data);
    void *data;
} Start;

// Null if it cannot.
static void *create_thread(size_t stack_bytes, void *data) {
    const Start *start = data;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return NULL;
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t blocked, host_mask;
    sigfillset(&blocked);
    // A blocked fault would end the process without reaching the host's crash handler.
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &host_mask);
    bool started = pthread_create(start->thread, &attributes, start->body, start->data) == 0;
    pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
    pthread_attr_destroy(&attributes);
    return started ? start->thread : NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the Start
bool thread_start(pthread_t *thread, void *(*body)(void *data), void *data) {
    return room_take(OWN_STACK_BYTES, create_thread, &(Start){thread, body, data}) != NULL;
}

typedef struct Stack {
    uintptr_t top, size;
} Stack;

// pthread_getattr_np would read all of /proc/self/maps here. The program's name lies at the top of this stack.
static Stack main_stack(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    return (Stack){getauxval(AT_EXECFN), limit.rlim_cur == RLIM_INFINITY ? OWN_STACK_BYTES : limit.rlim_cur};
}

static Stack thread_stack(void) {
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    return (Stack){(uintptr_t)bottom + size, size};
}

// A coroutine's frame is outside its thread's stack, and so counts as short.
static bool has_depth_left(Stack stack) {
    uintptr_t used = stack.top - (uintptr_t)__builtin_frame_address(0);
    return used < stack.size && stack.size - used >= DEEP_STACK_BYTES;
}

__attribute__((noinline)) static void *touch_stack_below(size_t bytes, void *result) {
    volatile char below[bytes];
    below[0] = 0;
    return below[0] ? NULL : result;
}

// The main thread's stack is mapped as it grows. Under a limit on addresses that can fail, and end the process.
static bool map_main_stack(void) {
    enum { OWN_FRAMES_BYTES = 64 << 10 };
    static uintptr_t deepest_caller = UINTPTR_MAX;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    struct rlimit limit;
    if (here >= deepest_caller || getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return true;
    if (!room_take(DEEP_STACK_BYTES - OWN_FRAMES_BYTES, touch_stack_below, &limit))
        return false;
    deepest_caller = here;
    return true;
}

bool thread_has_deep_stack(void) {
    static _Thread_local Stack stack;
    static _Thread_local bool is_main;
    if (!stack.size) {
        is_main = syscall(SYS_gettid) == getpid(); // glibc 2.28 has no gettid
        stack = is_main ? main_stack() : thread_stack();
    }
    return has_depth_left(stack) && (!is_main || map_main_stack());
}

int usable_processors(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}
