"""What a package's binaries say about themselves: their GPU kernels and their symbols. No binary is run."""
