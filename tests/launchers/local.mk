EXTRA_DIST += tests/launchers/cluster.py tests/launchers/solver.c tests/launchers/test_launchers.py

if HAVE_CUDA
TESTS += tests/launchers/test_launchers.py
endif
