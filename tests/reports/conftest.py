import pytest
from reports.browser import fenced_browser


@pytest.fixture(scope="module")
def browser():
    with fenced_browser() as started:
        yield started


@pytest.fixture
def open_page(browser):
    """Open a file in Chromium, and check afterwards that it fetched and ran nothing."""
    page = browser.new_page()
    surprises = []
    page.on("request", lambda r: r.is_navigation_request() or surprises.append(r.url))
    page.on("console", lambda message: surprises.append(message.text))
    page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert surprises == []
