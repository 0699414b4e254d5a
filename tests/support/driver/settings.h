/* The pretended host, read from variables so that one build serves every test.
 *
 *   FAKE_DRIVER_VERSION  580.95.05
 *   FAKE_DRIVER_CUDA     13.0
 *   FAKE_DRIVER_GPUS     "8.0 NVIDIA A100;8.9 NVIDIA GeForce RTX 4090;"; a capability of 0.0 is a GPU off the bus
 *   FAKE_DRIVER_FAULT    for NVML: its error number, "crash", "hang", "late-hang" (at the first GPU) or "noisy"
 *   FAKE_DRIVER_MODULES  a folder that receives each fat binary that is loaded
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gpu {
    int major, minor;
    char name[96];
};

static inline const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static inline int read_gpu(int wanted, struct gpu *gpu) {
    const char *rest = setting("FAKE_DRIVER_GPUS");
    for (int index = 0, used = 0; index <= wanted; index++, rest += used)
        if (sscanf(rest, "%d.%d %95[^;];%n", &gpu->major, &gpu->minor, gpu->name, &used) != 3) return 0;
    return wanted >= 0;
}

static inline int count_gpus(void) {
    struct gpu gpu;
    int count = 0;
    while (read_gpu(count, &gpu)) count++;
    return count;
}

static inline int encoded_cuda_version(void) {
    char *minor;
    long major = strtol(setting("FAKE_DRIVER_CUDA"), &minor, 10);
    return major * 1000 + (*minor ? atoi(minor + 1) * 10 : 0);
}
