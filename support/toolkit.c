#include "support/toolkit.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST_VERSION = 13, OLDEST_VERSION = 12 };

static bool load_from(const char *root, const char *folder, const char *name, const ToolkitCall *calls, int count) {
    for (int version = NEWEST_VERSION; version >= OLDEST_VERSION; version--) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%slib%s.so.%d", root, folder, name, version);
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL), *function = library;
        for (int i = 0; function && i < count; i++) {
            function = dlsym(library, calls[i].name);
            memcpy(calls[i].slot, (const void *)&function, sizeof function);
        }
        if (function)
            return true;
    }
    return false;
}

bool toolkit_load(const char *name, const ToolkitCall *calls, int count) {
    const char *home = secure_getenv("CUDA_HOME"), *root = home && *home ? home : "/usr/local/cuda";
    return load_from("", "", name, calls, count) || load_from(root, "/lib64/", name, calls, count) ||
           load_from(root, "/extras/CUPTI/lib64/", name, calls, count);
}
