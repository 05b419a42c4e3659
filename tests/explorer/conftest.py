import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

DRAWN = "Bokeh.documents.length == 2 && Bokeh.documents.every((x) => x.is_idle)"


@pytest.fixture(scope="module")
def browser():
    if not (path := os.environ.get("COSTSWEEP_CHROMIUM") or shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH, and COSTSWEEP_CHROMIUM does not name one")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens an explorer or a file. No page may make a request, log anything or raise a dialog."""
    context, faults = browser.new_context(offline=True), []

    def open_page(explorer, address="", framed=False):
        path, page = tmp_path / f"{len(context.pages)}.html", context.new_page()
        if hasattr(explorer, "save"):
            explorer.save(path)
        else:
            path.write_text(explorer, "utf-8")
        page.on("request", lambda x: x.url.startswith(path.as_uri()) or faults.append(x.url))
        page.on("console", lambda x: x.type in ("error", "warning") and faults.append(x.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(path.as_uri() + address)
        (page.frames[1] if framed else page).wait_for_selector("[role=status] p")
        if not framed:
            page.evaluate(
                f"async () => {{ while (!({DRAWN})) await new Promise(requestAnimationFrame) }}"
            )
        return page

    yield open_page
    context.close()
    assert faults == []
