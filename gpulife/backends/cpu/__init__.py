"""The `cpu` backend: vector code from llvmlite, driven by Numba on every core that the process may use."""
