/* For LD_AUDIT, or a DLL. NVIDIA's runtime and cuDNN accept only the real driver, so the few calls into them that TensorFlow
 * can't do without are bound to the functions here. The loader still has to find and load the real libraries. */
#define _GNU_SOURCE
#ifdef _WIN32
#include <windows.h>
#else
#include <link.h>
#endif
#include <stddef.h>
#include <stdint.h>

#include "settings.h"

static int succeed(void) { return 0; }

static int first_device(int *device) { return *device = 0; }

static int device_count(int *count) {
    *count = count_gpus();
    return 0;
}

static int one_block(int *blocks) {
    *blocks = 1;
    return 0;
}

static int not_capturing(void *stream, int *status) { return *status = 0; }

static int new_handle(void **handle) {
    static char opaque[64];
    *handle = opaque;
    return 0;
}

/* The start of cudaDeviceProp, which CUDA 11 and 12 share. */
struct properties {
    char name[256], uuid[16], luid[8];
    unsigned luid_mask;
    size_t memory, shared_memory;
    int registers, warp;
    size_t pitch;
    int block_threads, block[3], grid[3], clock;
    size_t constant_memory;
    int major, minor;
    size_t alignments[2];
    int overlap, multiprocessors, texture_limits_and_more[58], multiprocessor_threads;
};
_Static_assert(offsetof(struct properties, multiprocessor_threads) == 624, "the layout of driver_types.h");

static int device_properties(struct properties *properties, int device) {
    struct gpu gpu;
    if (!read_gpu(device, &gpu)) return 101;
    *properties = (struct properties){
        .shared_memory = 48 << 10, .warp = 32, .block_threads = 1024, .block = {1024, 1024, 64},
        .grid = {INT32_MAX, 65535, 65535}, .major = gpu.major, .minor = gpu.minor,
        .multiprocessors = 108, .multiprocessor_threads = 2048,
    };
    strcpy(properties->name, gpu.name);
    return 0;
}

/* The start of cudaFuncAttributes. */
struct function {
    size_t shared, constant, local;
    int block_threads, others[7];
};

static int function_attributes(struct function *function) {
    *function = (struct function){.block_threads = 1024};
    return 0;
}

static const struct {
    void *function;
    const char *names;
} BINDINGS[] = {
    {succeed, " cudaSetDevice cudaFree cudaGetLastError cudaPeekAtLastError cudaLaunchKernel"
              " __cudaPushCallConfiguration __cudaPopCallConfiguration cudnnSetStream cudnnDestroy "},
    {first_device, " cudaGetDevice "},
    {device_count, " cudaGetDeviceCount "},
    {device_properties, " cudaGetDeviceProperties cudaGetDeviceProperties_v2 "},
    {function_attributes, " cudaFuncGetAttributes "},
    {one_block, " cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags "},
    {not_capturing, " cudaStreamIsCapturing "},
    {new_handle, " cudnnCreate "},
};

#ifdef _WIN32
/* Windows can't bind a name elsewhere, so this overwrites the start of each function in a loaded DLL with a jump. */
int bind_functions_of(HMODULE library) {
    int bound = 0;
    for (size_t row = 0; row < sizeof BINDINGS / sizeof BINDINGS[0]; row++) {
        char *names = strdup(BINDINGS[row].names);
        for (char *name = strtok(names, " "); name; name = strtok(NULL, " ")) {
            unsigned char *start = (void *)GetProcAddress(library, name);
            const unsigned char jump_through_next_word[] = {0xFF, 0x25, 0, 0, 0, 0};
            DWORD earlier;
            if (!start || !VirtualProtect(start, 14, PAGE_EXECUTE_READWRITE, &earlier)) continue;
            memcpy(start, jump_through_next_word, 6);
            memcpy(start + 6, &BINDINGS[row].function, 8);
            bound++;
        }
        free(names);
    }
    return bound;
}
#else
unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map *object, Lmid_t namespace, uintptr_t *cookie) {
    return strstr(object->l_name, "/libcudart.so") || strstr(object->l_name, "/libcudnn.so") ? LA_FLG_BINDTO : 0;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to, unsigned *flags,
                       const char *name) {
    char word[128];
    snprintf(word, sizeof word, " %s ", name);
    for (size_t row = 0; (*flags & LA_SYMB_DLSYM) && row < sizeof BINDINGS / sizeof BINDINGS[0]; row++)
        if (strstr(BINDINGS[row].names, word)) return (uintptr_t)BINDINGS[row].function;
    return symbol->st_value;
}
#endif
