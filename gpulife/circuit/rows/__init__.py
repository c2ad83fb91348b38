"""Row programs: code that steps one run of 64 cells by one generation, for rules that have no stencil."""
