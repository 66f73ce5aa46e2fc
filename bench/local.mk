# The benchmarks. examples/local.mk has nvcc_link.
plain_benchmarks = bench/host_probe bench/storm bench/uploads
bench_programs = $(plain_benchmarks) bench/libcupti_only.so bench/pairs/driver_api \
	bench/pairs/shared_runtime
if HAVE_CUDA_MATH
bench_programs += bench/pairs/closed_library
endif
CLEANFILES += $(bench_programs)

EXTRA_DIST += bench/abridging.py \
	bench/accuracy.py bench/contests.py bench/cost.py bench/cost_checks.py \
	bench/cost_defaults.py bench/cost_launches.py bench/cost_runs.py bench/cost_set_ups.py \
	bench/cupti_only.c bench/host_probe.cu bench/jobs.py bench/jobs/amp_scaler.py \
	bench/jobs/cupy_solver.py bench/jobs/cupy_stage.py bench/jobs/ddp_gloo.py \
	bench/jobs/fitting.py bench/jobs/graph_net.py bench/jobs/jax_train.py \
	bench/jobs/lightning_loader.py bench/jobs/lightning_metrics.py bench/jobs/llm_generate.py \
	bench/jobs/moe.py bench/jobs/numba_arrays.py bench/jobs/pacing.py bench/jobs/small_mlp.py \
	bench/jobs/timm_infer.py bench/jobs/timm_train.py bench/laps.py bench/measure.py \
	bench/nsight.py bench/pairs/closed_library.cu bench/pairs/cupy_pool.py \
	bench/pairs/driver_api.c bench/pairs/pair.cuh bench/pairs/shared_runtime.cu \
	bench/pairs/torch_wait.py bench/races.py bench/repetition.py \
	bench/scale.py bench/storm.cu \
	bench/torch_steps.py bench/trials.py bench/turns.cuh bench/turns.py bench/uploads.cu \
	bench/width.py
EXTRA_DIST += bench/ranks.py bench/ranks/batches.py bench/ranks/ddp.py bench/ranks/fsdp.py \
	bench/ranks/pipeline.py bench/ranks/rank.py

if HAVE_NVCC
$(plain_benchmarks): bench/%: bench/%.cu bench/turns.cuh examples/example.cuh
	$(nvcc_link) $(abs_srcdir)/$@.cu

bench/libcupti_only.so: bench/cupti_only.c
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(COMPILE) $(CUDA_CPPFLAGS) -shared -fPIC -o $@ \
		$(srcdir)/bench/cupti_only.c -ldl

bench/pairs/shared_runtime: bench/pairs/shared_runtime.cu bench/pairs/pair.cuh $(example_headers)
	$(nvcc_link) $(abs_srcdir)/$@.cu -cudart shared \
		-Xlinker -rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/lib

bench/pairs/closed_library: bench/pairs/closed_library.cu bench/pairs/pair.cuh $(example_headers)
	$(nvcc_link) $(abs_srcdir)/$@.cu -lcublas -Xlinker -rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/lib

bench/pairs/driver_api: bench/pairs/driver_api.c
	$(nvcc_link) -cudart none $(abs_srcdir)/$@.c -lcuda
endif
