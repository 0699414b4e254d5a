"""JAX's own test of its CUDA libraries passes, and XLA compiles for a GPU, which takes libdevice and ptxas.

JAX's client needs more of a driver than the stand-in has, so this compiles ahead of time, for a described device.
"""

import importlib.metadata
import os
import re
from functools import partial
from pathlib import Path

import jax
from jax._src import xla_bridge
from jax.experimental.topologies import get_topology_desc

jax.config.update("jax_platforms", "cpu")

DEVICE = {
    "core_count": 108,
    "fpus_per_core": 64,
    "clock_rate_ghz": 1.41,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "registers_per_block_limit": 64 << 10,
    "registers_per_core_limit": 64 << 10,
    "shared_memory_per_block": 48 << 10,
    "shared_memory_per_block_optin": 163 << 10,
    "shared_memory_per_core": 164 << 10,
    "l2_cache_size": 40 << 20,
    "device_memory_size": 40 << 30,
    "memory_bandwidth": 1555 * 10**9,
}


def cupti_version(ask_cupti):
    """The version of the CUPTI that JAX loads.

    CUPTI 13 answers only through the driver's private interface, cuGetExportTable, which the stand-in lacks. JAX must
    still find and load it, and its version is then read from the header that came with the loaded file. A driver for
    an earlier CUDA gets no such help, because NVIDIA's libraries for CUDA 13 refuse it.
    """
    try:
        return ask_cupti()
    except Exception:
        loaded = re.search(r"/.*/libcupti\.so\.13", Path("/proc/self/maps").read_text())
        if not loaded or float(os.environ["FAKE_DRIVER_CUDA"]) < 13:
            raise
    header = Path(loaded[0]).parent.parent / "include/cupti_version.h"
    return int(re.search(r"#define CUPTI_API_VERSION (\d+)", header.read_text())[1])


def check_libraries():
    entries = importlib.metadata.entry_points(group="jax_plugins")
    plugin = max((entry for entry in entries if "cuda" in entry.name), key=lambda entry: entry.name).load()
    for step in ("_load_nvidia_libraries", "_import_extensions"):
        getattr(plugin, step, lambda: None)()
    owner = plugin if hasattr(plugin, "_check_cuda_versions") else xla_bridge  # it moved into the plugin
    owner.cuda_versions.cupti_get_version = partial(cupti_version, owner.cuda_versions.cupti_get_version)
    owner._check_cuda_versions(raise_on_first_error=True)


def described_gpu():
    major, minor = os.environ["FAKE_DRIVER_GPUS"].split()[0].split(".")
    figures = " ".join(f"{key}: {value}" for key, value in DEVICE.items())
    capability = f"cuda_compute_capability {{ major: {major} minor: {minor} }}"
    config = f'platform_name: "CUDA" gpu_device_info {{ {figures} {capability} }} dnn_version_info {{ major: 9 }}'
    return get_topology_desc(platform="cuda", target_config=config, topology="1x1x1").devices[0]


check_libraries()
if jax.__version_info__ < (0, 5):  # these resolve the alias "gpu" by starting a client
    resolve = xla_bridge.canonicalize_platform
    xla_bridge.canonicalize_platform = lambda platform: resolve("cuda" if platform == "gpu" else platform)
angles = jax.ShapeDtypeStruct((256,), "float32", sharding=jax.sharding.SingleDeviceSharding(described_gpu()))
jax.jit(lambda x: jax.numpy.arctan(x) * jax.numpy.cos(x)).lower(angles).compile()
print("the framework is satisfied")
