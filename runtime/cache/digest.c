#include "runtime/cache/digest.h"

#include <string.h>

void hasher_start(Hasher *hasher) {
    llvm_blake3_hasher_init(hasher);
}

void hasher_add(Hasher *hasher, const void *bytes, size_t size) {
    llvm_blake3_hasher_update(hasher, &size, sizeof size);
    llvm_blake3_hasher_update(hasher, bytes, size);
}

void hasher_add_string(Hasher *hasher, const char *string) {
    hasher_add(hasher, string, string ? strlen(string) : 0);
}

Digest hasher_digest(const Hasher *hasher) {
    Digest digest;
    llvm_blake3_hasher_finalize(hasher, digest.bytes, sizeof digest.bytes);
    return digest;
}

Digest digest_of(const void *bytes, size_t size) {
    Hasher hasher;
    hasher_start(&hasher);
    llvm_blake3_hasher_update(&hasher, bytes, size);
    return hasher_digest(&hasher);
}

DigestText digest_text(const Digest *digest) {
    static const char digits[] = "0123456789abcdef";
    DigestText text = {{0}};
    for (size_t i = 0; i < DIGEST_BYTES; i++) {
        text.digits[2 * i] = digits[digest->bytes[i] >> 4];
        text.digits[2 * i + 1] = digits[digest->bytes[i] & 15];
    }
    return text;
}
