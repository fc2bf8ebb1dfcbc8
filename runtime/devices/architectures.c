// The table of architectures, as hosts see it.
#include "compiler/target/architectures.h"

#include "tilec.h"

int tilec_architecture(int index) {
    const Architecture *architecture = architecture_at(index);
    return architecture ? architecture->sm : 0;
}

const char *tilec_architecture_name(int sm) {
    const Architecture *architecture = architecture_find(sm);
    return architecture ? architecture->name : NULL;
}
