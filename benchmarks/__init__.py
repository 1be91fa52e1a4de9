"""Speed against peers. From the repository root, ``python -m benchmarks`` runs all, and ``benchmarks.NAME`` one."""
