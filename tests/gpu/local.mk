more_gpu_programs =
more_gpu_tests =
include tests/gpu/endings.mk

capture_programs = tests/gpu/capture-static tests/gpu/capture-shared tests/gpu/capture-per-thread
feature_programs = tests/gpu/features-static tests/gpu/features-shared
gpu_test_programs = $(capture_programs) $(feature_programs) tests/gpu/driver tests/gpu/ticks \
	tests/gpu/libnccl_plugin.so $(more_gpu_programs)
gpu_tests = tests/gpu/test_capture.py tests/gpu/test_features.py tests/gpu/test_frameworks.py \
	tests/gpu/test_processes.py tests/gpu/test_rules.py tests/gpu/test_windows.py \
	tests/gpu/test_ordering.py tests/gpu/test_collectives.py $(more_gpu_tests)

EXTRA_DIST += $(gpu_tests) tests/gpu/gpu_support.py tests/gpu/recordings.py \
	tests/gpu/capture.cu tests/gpu/driver.c tests/gpu/features.cu tests/gpu/ticks.cu \
	tests/gpu/frameworks.py tests/gpu/processes.py tests/gpu/training.py \
	tests/gpu/collectives.py tests/gpu/nccl_plugin.c
CLEANFILES += $(gpu_test_programs)

.PHONY: gpu-programs gpu-programs-if-usable
if HAVE_NVCC
TESTS += $(gpu_tests)

# nvcc is slow, so `make check` builds the programs only where they can run. The tests take turns,
# since a shared GPU would distort the traces.
gpu-programs-if-usable:
	@if $(PYTHON) -B $(srcdir)/examples/example_runs.py; then $(MAKE) $(AM_MAKEFLAGS) gpu-programs; fi
$(gpu_tests:.py=.log): | gpu-programs-if-usable
tests/gpu/test_features.log: | tests/gpu/test_capture.log
tests/gpu/test_frameworks.log: | tests/gpu/test_features.log
tests/gpu/test_processes.log: | tests/gpu/test_frameworks.log
tests/gpu/test_rules.log: | tests/gpu/test_processes.log
tests/gpu/test_windows.log: | tests/gpu/test_rules.log
tests/gpu/test_ordering.log: | tests/gpu/test_windows.log
tests/gpu/test_collectives.log: | tests/gpu/test_ordering.log
$(more_gpu_tests:.py=.log): | tests/gpu/test_collectives.log

# Everything that the GPU tests, examples/record.py and the benchmarks run.
gpu-programs: examples $(bench_programs) $(gpu_test_programs)

$(capture_programs): tests/gpu/capture.cu examples/example.cuh
	$(nvcc_link) $(abs_srcdir)/tests/gpu/capture.cu $(runtime_flags)

$(feature_programs): tests/gpu/features.cu examples/example.cuh
	$(nvcc_link) $(abs_srcdir)/tests/gpu/features.cu $(runtime_flags) -lcuda

tests/gpu/ticks: tests/gpu/ticks.cu examples/example.cuh
	$(nvcc_link) $(abs_srcdir)/tests/gpu/ticks.cu -ldl

tests/gpu/capture-shared tests/gpu/features-shared: runtime_flags = -cudart shared \
	-Xlinker -rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/lib
tests/gpu/capture-per-thread: runtime_flags = --default-stream per-thread

tests/gpu/libnccl_plugin.so: tests/gpu/nccl_plugin.c
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(COMPILE) -shared -fPIC -o $@ $(srcdir)/tests/gpu/nccl_plugin.c

# nvcc knows where the toolkit keeps its stub of the driver.
tests/gpu/driver: tests/gpu/driver.c
	$(nvcc_link) -cudart none $(abs_srcdir)/tests/gpu/driver.c -lcuda
endif
