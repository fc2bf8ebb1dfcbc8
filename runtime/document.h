// The little JSON that suites need, so that hosts take on no further library.
#ifndef TILEC_RUNTIME_DOCUMENT_H
#define TILEC_RUNTIME_DOCUMENT_H

#include "support/text.h"

typedef enum DocumentKind { DOCUMENT_WORD, DOCUMENT_STRING, DOCUMENT_ARRAY, DOCUMENT_OBJECT } DocumentKind;

typedef struct Document {
    DocumentKind kind;
    const char *key;  // within an object
    const char *text; // a string's content; or a word as written: a number, true, false or null
    LIST(struct Document) members;
} Document;

// Fails with STATUS_INVALID, the line and the cause.
Document document_parse(Job *job, const char *text);

// Null if the object lacks it.
const Document *document_member(const Document *object, const char *key);

// Adds a JSON string.
void document_quote(Text *out, const char *string);

#endif
