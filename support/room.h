// Room in the process's memory for code that cannot survive a failed allocation, as LLVM cannot.
//
// Such code runs under a *promise*: that so many bytes can still be mapped. One count holds the promises of all
// threads. A new promise is made only if the process can map that whole count, and tilec's other allocations fail
// rather than take what is promised.
#ifndef TILEC_SUPPORT_ROOM_H
#define TILEC_SUPPORT_ROOM_H

#include <stdbool.h>
#include <stddef.h>

// Replaces this thread's promise. False, with the old one still in force, if there is no room. Zero always succeeds.
bool room_promise(size_t bytes);

// Whether the process, and so each of its children, has a limit on its addresses or its data.
bool room_has_limit(void);

// Whether so much more could be promised just now.
bool room_is_there(size_t bytes);

// Calls `take`, which maps so many bytes, unless that would break a promise; then gives null.
void *room_take(size_t bytes, void *(*take)(size_t bytes, void *data), void *data);
// The same for malloc and calloc.
void *room_malloc(size_t size);
void *room_calloc(size_t size);

// Around a thread's work in tilec; its promise ends with that. After false, which means that there is no room for it,
// there is nothing to leave.
bool room_enter(void);
void room_leave(void);

#endif
