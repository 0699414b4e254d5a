"""The table that nvidia-smi prints, for a host that a test makes up."""


def smi_table(driver, cuda, *gpus, mode="Off", program=None):
    """The table for these GPUs' names, with the list of processes. `program` is nvidia-smi's own version."""
    rule = f"+{'-' * 89}+"
    lines = [rule, f"| NVIDIA-SMI {program or driver:22} Driver Version: {driver:14} CUDA Version: {cuda:8} |", rule]
    lines.append("| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |")
    for index, name in enumerate(gpus):
        lines.append(f"| {index:3}  {name:29} {mode:>4} |   00000000:0{index}:00.0 Off |                  N/A |")
        lines.append("|  0%   35C    P8             12W /  300W |       4MiB /  16384MiB |      0%      Default |")
    lines += [rule, "|    0   N/A  N/A      1234      C   python                                        N/A    |", rule]
    return "\n".join(lines) + "\n"
