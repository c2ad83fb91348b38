"""The `cuda` and `cuda-emulated` backends, which differ only in their device."""
