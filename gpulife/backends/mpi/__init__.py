"""One grid across the ranks of an MPI job, a band of rows to each."""
