/* libnvidia-ml.so.1, as far as the real pynvml needs it to list GPUs. A handle is the GPU's index plus one. */
#include <stdint.h>
#include <unistd.h>

#include "settings.h"

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, GPU_IS_LOST = 15 };

static int fault_is(const char *name) { return strcmp(setting("FAKE_DRIVER_FAULT"), name) == 0; }

static int describe(uintptr_t handle, struct gpu *gpu) {
    if (!read_gpu((int)handle - 1, gpu)) return INVALID_ARGUMENT;
    return gpu->major ? SUCCESS : GPU_IS_LOST;
}

int nvmlInitWithFlags(unsigned flags) {
    if (fault_is("crash")) abort();
    while (fault_is("hang")) sleep(1);
    if (fault_is("noisy")) puts("error\t9\tnoise\ndone"), fflush(stdout);
    return atoi(setting("FAKE_DRIVER_FAULT"));
}

int nvmlInit_v2(void) { return nvmlInitWithFlags(0); }

int nvmlShutdown(void) { return SUCCESS; }

const char *nvmlErrorString(int code) { return "Unknown Error"; }

int nvmlSystemGetDriverVersion(char *buffer, unsigned length) {
    snprintf(buffer, length, "%s", setting("FAKE_DRIVER_VERSION"));
    return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion(int *encoded) {
    *encoded = encoded_cuda_version();
    return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion_v2(int *encoded) { return nvmlSystemGetCudaDriverVersion(encoded); }

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = count_gpus();
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *handle) {
    struct gpu gpu;
    while (fault_is("late-hang")) sleep(1);
    *handle = index + 1;
    return describe(*handle, &gpu);
}

int nvmlDeviceGetName(uintptr_t handle, char *buffer, unsigned length) {
    struct gpu gpu;
    int status = describe(handle, &gpu);
    if (status == SUCCESS) snprintf(buffer, length, "%s", gpu.name);
    return status;
}

int nvmlDeviceGetUUID(uintptr_t handle, char *buffer, unsigned length) {
    snprintf(buffer, length, "GPU-%08x-aaaa-bbbb-cccc-dddddddddddd", (unsigned)handle * 0x11111111u);
    return SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(uintptr_t handle, int *major, int *minor) {
    struct gpu gpu;
    int status = describe(handle, &gpu);
    if (status == SUCCESS) *major = gpu.major, *minor = gpu.minor;
    return status;
}
