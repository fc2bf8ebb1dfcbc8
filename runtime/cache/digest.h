// BLAKE3 digests, for cache keys and checksums.
#ifndef TILEC_RUNTIME_CACHE_DIGEST_H
#define TILEC_RUNTIME_CACHE_DIGEST_H

#include <llvm-c/blake3.h>

enum { DIGEST_BYTES = 32, DIGEST_DIGITS = 2 * DIGEST_BYTES };

typedef struct Digest {
    unsigned char bytes[DIGEST_BYTES];
} Digest;

typedef struct DigestText {
    char digits[DIGEST_DIGITS + 1];
} DigestText;

typedef llvm_blake3_hasher Hasher;

void hasher_start(Hasher *hasher);
// Each piece goes in with its length, so that no two lists of pieces give the same bytes.
void hasher_add(Hasher *hasher, const void *bytes, size_t size);
void hasher_add_string(Hasher *hasher, const char *string);
Digest hasher_digest(const Hasher *hasher);

Digest digest_of(const void *bytes, size_t size);
DigestText digest_text(const Digest *digest);

#endif
