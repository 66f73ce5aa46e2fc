"""Running a class of tests in each browser that is installed."""

import os
import sys
import unittest

from browser import WIDTHS
from chromium import Chromium
from firefox import Firefox
from html_support import ViewerTest

# Each browser takes one width, so that two runs cover both. A test of layout asks for each.
SET_UPS = {"chromium": (Chromium, WIDTHS[1]), "firefox": (Firefox, WIDTHS[0])}
CHOSEN = os.environ.get("CUWHY_BROWSERS", " ".join(SET_UPS)).split()
running = {}


def started(name):
    """All classes of a test program share one process of each browser."""
    if name not in running:
        kind, width = SET_UPS[name]
        running[name] = kind()
        running[name].width = width
        unittest.addModuleCleanup(running.pop, name)
        unittest.addModuleCleanup(running[name].close)
    return running[name]


def in_each_browser(tests):
    """Replaces the class Name by NameInChromium and NameInFirefox, which have self.browser."""
    for name, (kind, _) in SET_UPS.items():
        title = f"{tests.__name__}In{kind.__name__}"
        copy = type(title, (tests,), {"__module__": tests.__module__,
                                      "browser": property(lambda _, name=name: started(name))})
        wanted = unittest.skipUnless(kind.program and name in CHOSEN,
                                     f"{name} is not on PATH, or not in CUWHY_BROWSERS")
        setattr(sys.modules[tests.__module__], title, wanted(copy))


class BrowserTest(ViewerTest):
    """A test fails if its page, self.path, throws, logs or asks for any other file."""

    def tearDown(self):
        self.browser.value("0")
        self.assertEqual(self.browser.errors(), [])
        asked_for = {address.partition("#")[0] for address in self.browser.requested()}
        self.assertEqual(asked_for - {self.path.as_uri()}, set())

    def tab_to(self, element_id):
        for _ in range(60):
            self.browser.press("Tab")
            if self.browser.value("document.activeElement.id") == element_id:
                return
        self.fail(f"Tab never reaches {element_id}")
