// tilec_language_list.
#include "compiler/frontend/frontend.h"
#include "runtime/base/call.h"

typedef struct Listing {
    void (*visit)(void *host, const tilec_language_function *function);
    void *host;
} Listing;

static void list(Job *job, void *data) {
    const Listing *listing = data;
    Catalogue catalogue = frontend_catalogue(job);
    for (const CatalogueEntry *entry = catalogue.entries.items;
         entry < catalogue.entries.items + catalogue.entries.count; entry++)
        listing->visit(listing->host, &(tilec_language_function){entry->owner, entry->group, entry->name,
                                                                 entry->parameters, entry->result, entry->doc});
}

tilec_error *tilec_language_list(void (*visit)(void *host, const tilec_language_function *function), void *host) {
    return call(list, &(Listing){visit, host});
}
