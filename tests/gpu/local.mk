capture_programs = tests/gpu/capture-static tests/gpu/capture-shared tests/gpu/capture-per-thread
gpu_tests = tests/gpu/test_capture.py tests/gpu/test_rules.py

EXTRA_DIST += $(gpu_tests) tests/gpu/gpu_support.py \
	tests/gpu/capture.cu tests/gpu/driver.c tests/gpu/training.py
CLEANFILES += $(capture_programs) tests/gpu/driver

.PHONY: gpu-programs gpu-programs-if-usable
if HAVE_NVCC
TESTS += $(gpu_tests)

# nvcc is slow, so `make check` builds the programs only where they can run. The tests take turns,
# since a shared GPU would distort the traces.
gpu-programs-if-usable:
	@if $(PYTHON) -B $(srcdir)/examples/example_runs.py; then $(MAKE) $(AM_MAKEFLAGS) gpu-programs; fi
$(gpu_tests:.py=.log): | gpu-programs-if-usable
tests/gpu/test_rules.log: | tests/gpu/test_capture.log

# Everything that the GPU tests, examples/record.py and the benchmarks run.
gpu-programs: $(EXAMPLES) $(bench_programs) $(capture_programs) tests/gpu/driver

$(capture_programs): tests/gpu/capture.cu examples/example.cuh
	$(nvcc_link) $(abs_srcdir)/tests/gpu/capture.cu $(capture_flags)

tests/gpu/capture-shared: capture_flags = -cudart shared \
	-Xlinker -rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/lib
tests/gpu/capture-per-thread: capture_flags = --default-stream per-thread

# nvcc knows where the toolkit keeps its stub of the driver.
tests/gpu/driver: tests/gpu/driver.c
	$(nvcc_link) -cudart none $(abs_srcdir)/tests/gpu/driver.c -lcuda
endif
