#include <stdio.h>

#include "cli/command.h"

static void print_device(Session *session, tilec_device_kind kind, int ordinal) {
    tilec_device *device = NULL;
    tilec_error *error = tilec_device_open(session_context(session), kind, ordinal, &device);
    if (error) {
        printf("device   cuda %d cannot be used: %s\n", ordinal, tilec_error_message(error));
        tilec_error_free(error);
        return;
    }
    const tilec_device_info *about = tilec_device_describe(device);
    printf("device   %s: %s, %s, %d multiprocessors", about->kind_name, about->name, arch_name(about->sm),
           about->multiprocessors);
    if (kind == TILEC_DEVICE_CUDA)
        printf(", %.1f GiB, %.0f MiB of L2, driver for CUDA %d.%d", (double)about->memory_bytes / 0x1p30,
               (double)about->l2_bytes / 0x1p20, about->driver_version / 1000, about->driver_version % 1000 / 10);
    putchar('\n');
}

static void info(Session *session) {
    printf("tilec    %s, build %s\n", tilec_version(), tilec_build_id());
    printf("LLVM     %s\n", tilec_llvm_version());
    printf("targets ");
    for (int i = 0; tilec_architecture(i); i++)
        printf(" %s", arch_name(tilec_architecture(i)));
    printf("\n");
    int gpus = 0;
    tilec_error *error = tilec_gpu_count(&gpus);
    if (error)
        printf("device   cuda: none (%s)\n", tilec_error_message(error));
    tilec_error_free(error);
    for (int i = 0; i < gpus; i++)
        print_device(session, TILEC_DEVICE_CUDA, i);
    print_device(session, TILEC_DEVICE_SIM, 0);
    print_device(session, TILEC_DEVICE_REF, 0);
    const char *folder = tilec_cache_folder(session_context(session));
    printf("cache    %s\n", folder ? folder : job_format(session->job, "off: %s", session_why_no_cache(session)));
}

const Command INFO_COMMAND = {
    .name = "info",
    .operands = "",
    .summary = "show versions, devices and the cache folder",
    .details =
        "Shows the versions of tilec and LLVM, the architectures, the devices, and the folder of the disk cache.\n",
    .options = TAKES(NO_CACHE),
    .run = info,
};
