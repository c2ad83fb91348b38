"""Rules as Boolean circuits over bit planes, and their translation into kernels."""
