"""Shared by the tests of the sections for jobs, `diff` and `try`."""

import sys

import harness
from browser import WIDTHS
from browsers import BrowserTest

sys.path.extend(str(harness.SOURCE / "tests" / folder) for folder in ("analyzer", "cli"))


class SectionTest(BrowserTest):
    def texts(self, selector):
        """With each run of white space as one space."""
        found = self.browser.value(
            f"[...document.querySelectorAll({selector!r})].map(each => each.innerText)")
        return [" ".join(text.split()) for text in found]

    def boxes(self, selector):
        return self.browser.value(f"[...document.querySelectorAll({selector!r})]"
                                  ".map(each => each.getBoundingClientRect().toJSON())")

    def focus(self, selector):
        self.browser.value(f"document.querySelector({selector!r}).focus()")

    def reload_from_the_address(self):
        address = self.browser.value(
            "new Promise(done => setTimeout(() => done(location.href), 2 * ADDRESS_PAUSE_MS))")
        self.browser.open(address)

    def assert_fits_both_widths(self, selector):
        """Nothing of it is cut off, and the page does not scroll sideways."""
        for width in WIDTHS:
            self.browser.open(self.path, width=width)
            self.assertEqual(self.browser.value(
                f"[document.documentElement, document.querySelector({selector!r})]"
                ".map(each => each.scrollWidth - each.clientWidth)"), [0, 0])
