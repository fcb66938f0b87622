"""Firefox, for the tests of the pages."""

import os
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait


class Browser:
    def __init__(self, driver):
        self.driver = driver
        self.messages = []
        driver.script.add_console_message_handler(lambda entry: self.messages.append(entry.text))
        driver.script.add_javascript_error_handler(lambda entry: self.messages.append(entry.text))

    def open(self, folder, width=1300, page="report.html"):
        # A window cannot be as narrow as a phone, and its viewport can.
        context = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=context, viewport={"width": width, "height": 800})
        self.driver.get((folder / page).as_uri())
        assert self.driver.execute_script("return innerWidth") == width

    def overflowing(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((node) => node.scrollWidth > node.clientWidth)"
        )
        return self.driver.execute_script(script, selector)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.driver.execute_script(script, selector)

    def click(self, node):
        script = "arguments[0].scrollIntoView({block: 'center'}); requestAnimationFrame(arguments[1])"
        self.driver.execute_async_script(script, node)
        node.click()

    def tooltip_at(self, selector):
        """A scroll hides the tooltip, and its event may come late, so this points until one stays."""

        def point(_):
            self.click(self.find(selector))
            return self.find("#tooltip").text

        return WebDriverWait(self.driver, 30, 0.2).until(point)

    def sort_by(self, title):
        self.click(self.driver.find_element(By.XPATH, f"//*[@id='results']//th/button[.='{title}']"))

    def column(self, title, section="results"):
        position = self.texts(f"#{section} th").index(title) + 1
        return self.texts(f"#{section} tbody td:nth-child({position})")

    def errors(self):
        """Throws an error of its own last, which shows that errors are heard and that all have arrived."""
        self.driver.execute_script(
            "const node = document.createElement('script');"
            "node.textContent = 'throw new Error(\"the end\")'; document.body.append(node)"
        )
        WebDriverWait(self.driver, 30, 0.05).until(lambda _: any("the end" in each for each in self.messages))
        heard, self.messages = self.messages, []
        return [each for each in heard if "the end" not in each]


@pytest.fixture(scope="session")
def firefox():
    prefix = Path(os.environ["NNBENCH_BROWSER_PREFIX"])
    options = webdriver.FirefoxOptions()
    options.binary_location = str(prefix / "bin/FirefoxApp/firefox")
    options.add_argument("--headless")
    options.enable_bidi = True
    # Offline, for the page and for Firefox's own background services.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    # conda-forge's Firefox does not look for GTK in its own prefix.
    environment = os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib")}
    with webdriver.Firefox(
        options, webdriver.FirefoxService(str(prefix / "bin/geckodriver"), env=environment)
    ) as driver:
        yield Browser(driver)


@pytest.fixture
def browser(firefox):
    yield firefox
    assert firefox.errors() == []
