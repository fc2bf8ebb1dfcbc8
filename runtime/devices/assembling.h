// From PTX to a cubin: by the device's driver where that can run the target, and otherwise as cuda/assembler.h says.
#ifndef TILEC_RUNTIME_DEVICES_ASSEMBLING_H
#define TILEC_RUNTIME_DEVICES_ASSEMBLING_H

#include "runtime/code.h"
#include "runtime/devices/cuda/assembled.h"

// Whether the device's own driver assembles code for this target.
bool device_assembles(const Settings *settings);

// The newest PTX that the assembler reads, or zero if the machine has none.
int assembler_ptx_version(Job *job, const Settings *settings);

// The rest fail with STATUS_UNAVAILABLE where there is no assembler.

// Tells apart any two assemblers that could make different cubins.
const char *assembler_identity(Job *job, const Settings *settings);

// Gives no cubin where the driver assembles only as it loads.
Assembled assemble(Job *job, const Settings *settings, Bytes ptx);

// Always gives a cubin: the binary's own, if it has one.
Bytes cubin_of(Job *job, const Settings *settings, const Binary *binary);

// What nvdisasm prints for that cubin, with its line info.
const char *sass_of(Job *job, const Settings *settings, const Binary *binary);

// Always tells of registers, loading the binary if it must.
Assembled assembly_report(Job *job, const Code *code, const Binary *binary);

#endif
