// uthash's tables and lists, as the runtime uses them: an entry that there is no memory for is left out.
#ifndef TILEC_RUNTIME_BASE_HASH_TABLES_H
#define TILEC_RUNTIME_BASE_HASH_TABLES_H

#include "support/table.h"

#define HASH_FUNCTION(key, size, hash) ((hash) = hash_bytes(key, size))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#endif
