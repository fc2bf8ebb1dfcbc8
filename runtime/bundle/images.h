// The code that a bundle embeds. Cases that come to the same PTX share an image.
#ifndef TILEC_RUNTIME_BUNDLE_IMAGES_H
#define TILEC_RUNTIME_BUNDLE_IMAGES_H

#include "runtime/bundle/bundle.h"

typedef struct Images {
    const Bundle *bundle;
    LIST(const Case *) firsts; // the first case of each
    Table numbers;
} Images;

// Adds it if it is new.
int image_number(Images *images, const Case *c);

// The bytes, the table that describes them, and the `image_at` that support.c.in declares.
void add_images(Text *out, const Images *images);

#endif
