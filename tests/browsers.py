"""The few acts of a reader, in Chromium and in Firefox.

Playwright drives only its own builds of Firefox, so the stock one is driven by Marionette.
"""

import shutil
import socket
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_PATIENCE = 30  # seconds


def _program(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, f"install one of {', '.join(names)}"
    return program


@contextmanager
def chromium_page(address, *, webgl):
    """Any error, or any request but for the page itself, fails the test.

    WebGL without a GPU costs seconds a page.
    """
    flags = ["--enable-unsafe-swiftshader" if webgl else "--disable-3d-apis", "--disable-quic"]
    program, errors, requests = _program("chromium", "google-chrome", "chromium-browser"), [], []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=flags)
        page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        yield page
    assert errors == []
    assert [url for url in requests if not url.startswith(("blob:", "data:", address))] == []


class Reader:
    """`mouse` takes places to move to, "down" and "up"."""

    def until(self, expression, *, has):
        end = time.monotonic() + _PATIENCE
        while has not in (found := self.ask(f"String({expression})")):
            assert time.monotonic() < end, f"{expression} is {found!r}"
            time.sleep(0.05)

    def fill(self, name, value):
        self.ask(f"byId({name!r}).value = {value!r}")
        for event in ("input", "change"):
            self.ask(f"byId({name!r}).dispatchEvent(new Event({event!r}, {{bubbles: true}}))")


class Chromium(Reader):
    def __init__(self, page):
        self._page, self.ask = page, page.evaluate

    def mouse(self, *acts):
        for act in acts:
            if isinstance(act, str):
                getattr(self._page.mouse, act)()
            else:
                self._page.mouse.move(*act, steps=2)

    def reload(self, width):
        self._page.set_viewport_size({"width": width, "height": 800})
        self._page.reload()


class Firefox(Reader):
    def __init__(self, client):
        self._client = client

    def ask(self, expression):
        return self._client.execute_script(
            "return window.eval(arguments[0])", [expression], sandbox=None
        )

    def mouse(self, *acts):
        chain = self._client.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        for act in acts:
            if isinstance(act, str):
                getattr(chain, f"pointer_{act}")()
            else:
                chain.pointer_move(*map(round, act), duration=30)
        chain.perform()

    def resize(self, width):
        frame = self.ask("outerHeight - innerHeight")
        self._client.set_window_rect(width=width, height=800 + frame)

    def reload(self, width):
        self.resize(width)
        self._client.refresh()


@contextmanager
def chromium(address, _folder):
    with chromium_page(address, webgl=False) as page:
        yield Chromium(page)


@contextmanager
def firefox(address, folder):
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client = Marionette(
        bin=_program("firefox-esr", "firefox"),
        app="fxdesktop",
        port=port,
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "gecko.log"),
        prefs={"webgl.disabled": True},
    )
    try:
        client.start_session()
        (reader := Firefox(client)).resize(1280)
        client.navigate(address)
        yield reader
    finally:
        client.cleanup()
