import_tests = tests/import/test_bad_input.py tests/import/test_nsys.py tests/import/test_pytorch.py \
	tests/import/test_collectives.py tests/import/test_direct.py

TESTS += $(import_tests)
EXTRA_DIST += $(import_tests) tests/import/import_support.py tests/gpu/test_import.py \
	tests/import/profiles/default-stream.sqlite.gz \
	tests/import/profiles/event-pipeline.sqlite.gz \
	tests/import/profiles/graph-branches.sqlite.gz \
	tests/import/profiles/implicit-sync.sqlite.gz \
	tests/import/profiles/late-rank \
	tests/import/profiles/lazy-load.sqlite.gz \
	tests/import/profiles/pageable-copy.sqlite.gz \
	tests/import/profiles/streams.json.gz \
	tests/import/profiles/train.json.gz

if HAVE_NVCC
TESTS += tests/gpu/test_import.py
# Like the other GPU tests, it waits for its turn.
tests/gpu/test_import.log: | $(gpu_tests:.py=.log)
endif
