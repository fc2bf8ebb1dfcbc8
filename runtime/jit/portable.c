// A driver loads the cubins of its own major release of CUDA and of earlier ones, provided that they use nothing newer
// than it knows. PTX's major version counts those releases, 8 for CUDA 12, and its `.version` says what it uses.
#include "runtime/jit/portable.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/devices/assembling.h"
#include "runtime/devices/device.h"

enum { OLDEST_MAJOR = 8 };

static Maker maker_of_major(Job *job, int major) {
    return (Maker){.assembler = job_format(job, "any of PTX %d", major)};
}

Maker portable_maker(const Compile *compile) {
    return maker_of_major(compile->job, compile->function->target.ptx_version / 10);
}

static int declared_version(Bytes ptx) {
    static const char DIRECTIVE[] = "\n.version ";
    const char *line = strstr(ptx.data, DIRECTIVE);
    if (!line)
        return INT32_MAX;
    char *point = NULL;
    long major = strtol(line + strlen(DIRECTIVE), &point, 10);
    return *point == '.' && major < 100 ? (int)major * 10 + (point[1] - '0') : INT32_MAX;
}

static bool find_readable(const Compile *compile, Bytes ir, Maker maker, Binary *binary) {
    Digest key = disk_key(compile, ir, maker);
    Binary found;
    if (!disk_find(compile, &key, &found) || declared_version(found.ptx) > compile->function->target.ptx_version)
        return false;
    *binary = found;
    return true;
}

bool find_portable_cubin(const Compile *compile, Bytes ir, Binary *binary) {
    const Settings *settings = &compile->code->settings;
    if (!device_assembles(settings) || settings->device->info.compute_capability != settings->target.sm)
        return false;
    for (int major = compile->function->target.ptx_version / 10; major >= OLDEST_MAJOR; major--)
        if (find_readable(compile, ir, maker_of_major(compile->job, major), binary))
            return true;
    return false;
}

// The user's own instructions may need all that this assembler reads, so their PTX must declare that much.
bool find_portable_ptx(const Compile *compile, Bytes ir, Binary *binary) {
    bool has_assembly = ir_has_op(compile->function, OP_ASM);
    Maker maker = {.ptx_version = has_assembly ? compile->function->target.ptx_version : USUAL_PTX_VERSION};
    return find_readable(compile, ir, maker, binary);
}
