#include "runtime/arguments/types.h"

#include <string.h>

const unsigned char DTYPES_FROM_ONE[TILEC_POINTER] = {
#define NUMBER_TYPE(id, public, ...) [public] = DTYPE_##id + 1,
#include "support/types.def"
#undef NUMBER_TYPE
};

const tilec_type PUBLIC_TYPES[DTYPE_NUMBER_COUNT] = {
#define NUMBER_TYPE(id, public, ...) public,
#include "support/types.def"
#undef NUMBER_TYPE
};

const char *tilec_type_name(tilec_type type) {
    return is_public_type(type) ? dtype_name(dtype_of(type)) : NULL;
}

tilec_type tilec_type_from_name(const char *name) {
    DType type = DTYPE_I1;
    return name && dtype_parse(name, strlen(name), &type) ? public_type_of(type) : TILEC_NO_TYPE;
}

int tilec_type_bytes(tilec_type type) {
    return is_public_type(type) ? dtype_bytes(dtype_of(type)) : 0;
}
