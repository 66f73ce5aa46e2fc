TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON) -B
AM_TESTS_ENVIRONMENT = \
	export CUWHY_BUILD='$(abs_builddir)' PYTHONPATH='$(abs_srcdir)/tests';
EXTRA_DIST += tests/harness.py
include tests/fuzz/local.mk
