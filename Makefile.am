# The build tree has the installed layout (bin/, lib/), so cuwhy runs from either.
ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src -I$(builddir)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)

# An unusual libdir, so that installcheck shows that cuwhy finds its library there.
AM_DISTCHECK_CONFIGURE_FLAGS = --libdir='$${exec_prefix}/lib/multiarch' \
	--with-cuda=$(or $(CUDA_HOME),no)

bin_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
BUILT_SOURCES =
CLEANFILES =
TESTS =
EXTRA_DIST = \
	LICENSE README README.md include/cuwhy/schema.sql .clang-format .clang-tidy \
	scripts/check-layers scripts/demo scripts/lint scripts/setup.sh scripts/test
noinst_HEADERS = \
	include/cuwhy/perf_clock.h include/cuwhy/records.h include/cuwhy/ring.h \
	include/cuwhy/settings.h include/cuwhy/stack_record.h include/cuwhy/vocabulary.h

# Automake removes only files. A folder in which the user has left something stays.
uninstall-hook:
	for own in '$(DESTDIR)$(docdir)' '$(DESTDIR)$(libdir)/cuwhy'; do \
		case $$own in */cuwhy) test ! -d "$$own" || find "$$own" -type d -empty -delete;; esac; \
	done

include src/common/local.mk
include src/preload/local.mk
include src/preload/interpose/local.mk
include src/preload/python/local.mk
include src/preload/sampling/local.mk
include src/preload/watch/local.mk
include src/apply/local.mk
include src/writer/local.mk
include analyzer/local.mk
include examples/local.mk
include bench/local.mk
include docs/local.mk
include man/local.mk
include completion/local.mk
include debian/local.mk
include tests/local.mk
include tests/analyzer/local.mk
include tests/apply/local.mk
include tests/cli/local.mk
include tests/gate/local.mk
include tests/gpu/local.mk
include tests/html/local.mk
include tests/import/local.mk
include tests/launchers/local.mk
include tests/scripts/local.mk
include tests/tracer/local.mk
include tests/python/local.mk
include tests/writer/local.mk
