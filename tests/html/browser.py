"""What a test can do in a headless browser, which only ever opens local pages."""

import ctypes
import signal
import time

PATIENCE_S = 120
WIDTHS = 900, 1280
PR_SET_PDEATHSIG = 1


def end_with_the_test():
    """A browser has a session of its own, so a signal that ends the test would not reach it."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Browser:
    """chromium.py and firefox.py supply the rest: close, press, errors and requested for the
    tests, and visit, evaluate, mouse and capture for the methods here."""

    width = WIDTHS[-1]

    def open(self, page, theme="light", width=None, height=860):
        """The page is a path, or a URL as a string."""
        address = page if isinstance(page, str) else page.as_uri()
        # Firefox would take the old page's change of address for the end of this navigation.
        self.settle()
        if "#" in address:  # A browser would not load the page again for a new fragment alone.
            self.visit("about:blank", theme, width or self.width, height)
        self.visit(address, theme, width or self.width, height)

    def settle(self):
        """Waits until the page has put its state in the address."""
        while self.evaluate("Promise.resolve(typeof address === 'object' && address.pending)"):
            time.sleep(0.02)

    def value(self, expression):
        """Its value once the page has drawn what is pending."""
        return self.evaluate(f"new Promise(requestAnimationFrame).then(() => ({expression}))")

    def text(self, element_id):
        return self.value(f"document.getElementById('{element_id}').innerText")

    def hover(self, x, y):
        self.mouse(("move", x, y))

    def click(self, x, y, times=1):
        self.mouse(("move", x, y), *[("down", x, y), ("up", x, y)] * times)

    def drag(self, start, end):
        self.mouse(("move", *start), ("down", *start), ("move", *end), ("up", *end))

    def screenshot(self):
        self.value("0")
        return self.capture()
