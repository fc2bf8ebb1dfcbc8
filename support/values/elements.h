// The types of a buffer's elements.
#ifndef TILEC_SUPPORT_VALUES_ELEMENTS_H
#define TILEC_SUPPORT_VALUES_ELEMENTS_H

#include "support/float_formats.h"
#include "support/job.h"
#include "tilec.h"

// The letters are NumPy's.
typedef enum ElementKind {
    ELEMENT_BOOL = 'b',
    ELEMENT_SIGNED = 'i',
    ELEMENT_UNSIGNED = 'u',
    ELEMENT_FLOAT = 'f',
} ElementKind;

typedef struct ElementType {
    const char *name, *array_name;
    tilec_type code;
    ElementKind kind;
    int bytes;
    FloatFormat format;
} ElementType;

// These give null where there is no such type.
const ElementType *element_type_at(int index);
const ElementType *element_type_named(const char *name);
const ElementType *element_type_of_numpy(char kind, int bytes);
// Every name, with spaces between.
extern const char *const ELEMENT_TYPE_NAMES;

// Any other type is saved as unsigned integers.
bool numpy_has(const ElementType *type);

uint64_t element_load(const ElementType *type, const unsigned char *elements, size_t index);
void element_store(const ElementType *type, unsigned char *elements, size_t index, uint64_t bits);

// Wraps to an integer type, and rounds to a float type.
uint64_t element_from_integer(const ElementType *type, __int128 value);

const char *element_describe(Job *job, const ElementType *type, uint64_t bits);

#endif
