EXTRA_DIST += src/preload/libcuwhy.map

if HAVE_CUDA
# To Automake it is a program, which needs no libtool.
preloaddir = $(libdir)
preload_PROGRAMS = lib/libcuwhy.so
lib_libcuwhy_so_SOURCES = \
	src/preload/activity.c src/preload/activity.h \
	src/preload/basics.c src/preload/basics.h \
	src/preload/buffers.c src/preload/buffers.h \
	src/preload/call.c src/preload/call.h \
	src/preload/callbacks.c src/preload/callbacks.h \
	src/preload/clock_reads.c src/preload/clock_reads.h \
	src/preload/covering.c src/preload/covering.h \
	src/preload/cubin.c src/preload/cubin.h \
	src/preload/kernel_code.c src/preload/kernel_code.h src/preload/sass.c src/preload/sass.h \
	src/preload/cupti_library.c src/preload/cupti_library.h \
	src/preload/describe.c src/preload/describe.h \
	src/preload/driver.c src/preload/driver.h \
	src/preload/exits.c \
	src/preload/fork_guard.c src/preload/fork_guard.h \
	src/preload/forward.c src/preload/forward.h \
	src/preload/gpu_clock.c src/preload/gpu_clock.h \
	src/preload/graph.c src/preload/graph.h \
	src/preload/hooks.c src/preload/hooks.h \
	src/preload/host_function.c src/preload/host_function.h \
	src/preload/keeper.c src/preload/keeper.h \
	src/preload/launch.c src/preload/launch.h \
	src/preload/managed.c src/preload/managed.h \
	src/preload/next_clocks.c src/preload/next_clocks.h \
	src/preload/communicators.c src/preload/communicators.h src/preload/nccl.c src/preload/nccl.h \
	src/preload/nvtx.c src/preload/nvtx_payloads.c src/preload/nvtx_payloads.h \
	src/preload/nvtx_ranges.c src/preload/nvtx_ranges.h \
	src/preload/objects.c src/preload/objects.h \
	src/preload/operations.c src/preload/operations.h \
	src/preload/producer.c src/preload/producer.h \
	src/preload/ranges.c src/preload/ranges.h \
	src/preload/rest.c src/preload/rest.h \
	src/preload/rivals.c src/preload/rivals.h \
	src/preload/sent.c src/preload/sent.h \
	src/preload/sanitizers.c \
	src/preload/session.c src/preload/session.h \
	src/preload/shim.c \
	src/preload/stack.c src/preload/stack.h \
	src/preload/unknown_calls.c src/preload/unknown_calls.h \
	src/preload/unwind_cache.c src/preload/unwind_cache.h \
	src/preload/thread_routine.c src/preload/thread_routine.h \
	src/preload/threads.c src/preload/threads.h \
	src/preload/window.c src/preload/window.h \
	src/preload/driver.def src/preload/runtime.def
lib_libcuwhy_so_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) -DCONFIGURED_CUDA_HOME='"$(CUDA_HOME)"'
lib_libcuwhy_so_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden -fasynchronous-unwind-tables
# Bound at once, because the keeper cannot run the lazy resolver.
lib_libcuwhy_so_LDFLAGS = -shared -Wl,-soname,libcuwhy.so -Wl,-z,nodelete -Wl,-z,now \
	-Wl,--wrap=dlsym -Wl,--version-script=$(srcdir)/src/preload/libcuwhy.map
lib_libcuwhy_so_LDADD = $(DL_LIBS)
EXTRA_lib_libcuwhy_so_DEPENDENCIES = src/preload/libcuwhy.map
endif
