import os
import shutil

from playwright.sync_api import sync_playwright

# Or Chromium calls its maker at every start.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def chromium_of(playwright):
    """Playwright's own if it has been downloaded, else the system's."""
    if os.path.exists(own := playwright.chromium.executable_path):
        return own
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def find_chromium():
    with sync_playwright() as playwright:
        return chromium_of(playwright)
