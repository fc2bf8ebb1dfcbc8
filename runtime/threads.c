#include "runtime/threads.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

// A stack of the usual 8 MiB that is mostly unused holds the front end at its deepest.
enum { OWN_STACK_BYTES = 16 << 20, DEEP_STACK_BYTES = 7 << 20 };

bool thread_start(pthread_t *thread, void *(*body)(void *data), void *data) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, OWN_STACK_BYTES);
    sigset_t blocked, host_mask;
    sigfillset(&blocked);
    // A blocked fault would end the process without reaching the host's crash handler.
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &host_mask);
    bool started = pthread_create(thread, &attributes, body, data) == 0;
    pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
    pthread_attr_destroy(&attributes);
    return started;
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

bool thread_has_deep_stack(void) {
    Stack stack = gettid() == getpid() ? main_stack() : thread_stack();
    // A coroutine's frame is outside its thread's stack, and so counts as short.
    uintptr_t used = stack.top - (uintptr_t)__builtin_frame_address(0);
    return used < stack.size && stack.size - used >= DEEP_STACK_BYTES;
}

int usable_processors(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}
