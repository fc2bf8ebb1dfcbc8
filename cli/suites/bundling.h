// From a suite's entries to the items of a bundle.
#ifndef TILEC_CLI_SUITES_BUNDLING_H
#define TILEC_CLI_SUITES_BUNDLING_H

#include "cli/session.h"

typedef LIST(const tilec_bundle_item *) BundleItems;

// One for each entry and each --arch. A faulty entry fails the session's job, by its name.
BundleItems bundle_items_read(Session *session, const char *path);

#endif
