#include "support/toolkit.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_VERSION = 12 };

static bool load_from(const char *root, const char *folder, const char *name, int version, const ToolkitCall *calls,
                      int count) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%slib%s.so.%d", root, folder, name, version);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL), *function = library;
    for (int i = 0; function && i < count; i++) {
        function = dlsym(library, calls[i].name);
        memcpy(calls[i].slot, (const void *)&function, sizeof function);
    }
    return function;
}

bool toolkit_load(const char *name, int driver_version, const ToolkitCall *calls, int count) {
    static const char *const FOLDERS[] = {"/lib64/", "/lib/",
                                          "/extras/CUPTI/lib64/"}; // NVIDIA's wheels have the second
    const char *home = secure_getenv("CUDA_HOME"), *root = home && *home ? home : "/usr/local/cuda";
    bool is_loaded = false;
    for (int version = driver_version / 1000; version >= OLDEST_VERSION && !is_loaded; version--) {
        is_loaded = load_from("", "", name, version, calls, count);
        for (size_t i = 0; i < sizeof FOLDERS / sizeof *FOLDERS && !is_loaded; i++)
            is_loaded = load_from(root, FOLDERS[i], name, version, calls, count);
    }
    return is_loaded;
}
