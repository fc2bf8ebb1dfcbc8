// Decides whether a GPU gets the abilities that have never run on a real card of its kind, or with its driver.
//
// Its trust is *pending* until some code takes such a path, so a program that needs none never waits for a test. The
// first one that does asks the disk cache for the verdict, or else has a child process test those paths. If any does
// not pass, all of them are withheld from then on, and the code is compiled again without them.
#ifndef TILEC_RUNTIME_DEVICES_SELFTEST_TRUST_H
#define TILEC_RUNTIME_DEVICES_SELFTEST_TRUST_H

#include "runtime/devices/selftest/paths.h"

Trust trust_at_first(const tilec_device_info *info);

// What code for this architecture must do without.
static inline Abilities trust_withheld(const tilec_device *device, int sm) {
    bool is_refused = device->trust == TRUST_REFUSED && sm == device->info.sm;
    return is_refused ? card_unproven(&device->info) : (Abilities){0};
}

// Whether this PTX must not run unless the device is trusted. It also tells the user of a card that is not known.
bool trust_is_needed(Job *job, const tilec_device *device, int sm, const char *ptx);

// Afterwards the device's trust is not pending. It may take seconds.
tilec_error *trust_settle(tilec_device *device);

#endif
