more_gpu_programs += tests/gpu/endings
more_gpu_tests += tests/gpu/test_endings.py
EXTRA_DIST += tests/gpu/endings.cu

if HAVE_NVCC
tests/gpu/endings: tests/gpu/endings.cu examples/example.cuh
	$(nvcc_link) $(abs_srcdir)/tests/gpu/endings.cu -lcuda
endif
