#include "runtime/base/options.h"

#include <string.h>

tilec_error *read_options(void *ours, size_t our_size, const void *theirs, const char *type_name) {
    size_t their_size = theirs ? *(const size_t *)theirs : 0;
    if (theirs && their_size < sizeof(size_t))
        return error_format(TILEC_USAGE, "set the `size` of a %s to its sizeof", type_name);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return error_format(TILEC_USAGE, "this %s sets a member that tilec %s lacks", type_name, tilec_version());
    size_t common = their_size < our_size ? their_size : our_size;
    if (common)
        memcpy(ours, theirs, common);
    memset((char *)ours + common, 0, our_size - common);
    return NULL;
}

const char *tilec_version(void) {
    return TILEC_VERSION;
}
