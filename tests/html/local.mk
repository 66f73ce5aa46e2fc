html_tests = \
	tests/html/test_export.py tests/html/test_export_output.py tests/html/test_job_page.py \
	tests/html/test_measured_page.py tests/html/test_page.py tests/html/test_perfetto.py \
	tests/html/test_timeline.py

TESTS += $(html_tests)
EXTRA_DIST += $(html_tests) tests/html/browser.py tests/html/browsers.py tests/html/chromium.py \
	tests/html/firefox.py tests/html/html_support.py tests/html/page_support.py \
	tests/html/perfetto.py tests/html/section_support.py
