"""Runs `memd ui`, and the browser that visits it."""

import contextlib
import http.client
import shutil
import signal
import subprocess
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.daemons import MEMD, need

CHROMIUM = shutil.which("chromium")
# Only so that a broken test cannot hang.
expect.set_options(timeout=30_000)


class Site:
    """A running `memd ui`."""

    def __init__(self, process, link):
        self.process = process
        self.link = link
        self.host = urlsplit(link).netloc
        self.origin = f"http://{self.host}"
        self.entrance = link.removeprefix(self.origin)
        self.cookie = None

    def ask(self, path, form=None, **headers):
        """One request without a browser. A header that is None is left out."""
        usual = {"Cookie": self.cookie, "Origin": None if form is None else self.origin}
        sent = {name.replace("_", "-"): value for name, value in (usual | headers).items() if value is not None}
        with contextlib.closing(http.client.HTTPConnection(self.host, timeout=60)) as connection:
            connection.request("GET" if form is None else "POST", path, form and urlencode(form, doseq=True), sent)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def enter(self):
        self.cookie = self.ask(self.entrance).headers["Set-Cookie"].partition(";")[0]
        return self

    @contextlib.contextmanager
    def open_stream(self):
        """What an open page holds."""
        with contextlib.closing(http.client.HTTPConnection(self.host, timeout=60)) as connection:
            connection.request("GET", "/changes", headers={"Cookie": self.cookie})
            with connection.getresponse() as response:
                assert response.readline().startswith(b"data:")
                yield

    def interrupt(self):
        """Returns the exit status, and all that was printed after the link."""
        self.process.send_signal(signal.SIGINT)
        printed = self.process.stdout.read()
        return self.process.wait(), printed


@contextlib.contextmanager
def serving_ui(store, *options):
    command = [*MEMD, "ui", "--no-browser", *options]
    with subprocess.Popen(command, env=store.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as ui:
        try:
            link = ui.stdout.readline().strip()
            assert link.startswith("http://127.0.0.1:"), link
            yield Site(ui, link)
        finally:
            ui.terminate()


@contextlib.contextmanager
def chromium():
    need(CHROMIUM, "Chromium")
    with sync_playwright() as playwright:
        # No name resolves, so nothing can leave this machine.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[offline, "--disable-gpu"])
        yield browser
        browser.close()


class Tab:
    """One page for many tests, since opening one takes Chromium a second or two."""

    def __init__(self, browser, site):
        self.page = browser.new_context(base_url=site.origin).new_page()
        self.page.goto(site.link)
        self.page.wait_for_url("/")
        self.faults = []
        self.page.on("request", self._note_request)
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on("console", self._note_message)

    def _note_request(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "file:")):
            self.faults.append(request.url)

    def _note_message(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)
