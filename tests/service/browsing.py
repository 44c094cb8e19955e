"""The page in real Chromium. Every visit also fails on a console error, or a request to another host.

PYTEST_DONT_REWRITE, since tests import this before it is loaded as their plugin.
"""

import base64
import json
import os
import re
import shutil
import threading
from functools import cache, partial
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from experiments.service_process import ADMIN_TOKEN
from sclera_keras.datasets.synthetic import Identity
from sclera_keras.datasets.synthetic.living import Sitting
from sclera_keras.recogniser.liveness.paths import draw_targets

WAIT_MS = 120_000
expect.set_options(timeout=WAIT_MS)
LOOKS = {"wide": (1200, "light"), "narrow": (360, "dark")}
either_look = pytest.mark.parametrize("look", LOOKS)
IRIS_WIDTH = 160
_CAMERA = Path(__file__).with_name("camera.js").read_text()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    arguments = ["--use-fake-device-for-media-stream", "--deny-permission-prompts", "--disable-gpu"]
    arguments += ["--host-resolver-rules=MAP door.test 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@cache
def gazes_of(subject, size=(800, 560), iris_width=IRIS_WIDTH):
    """One eye's JPEGs, by target and in a `blink`. Subjects 0 and 1 are the `ann` and `bob` of `eyes`."""
    identity, rng = Identity.draw(77, subject), np.random.default_rng([26, subject])
    sitting = Sitting.steady(rng, size, iris_width)
    looks = {f"{x},{y}": sitting.look(identity, (x, y), rng) for x, y in product((-1, 0, 1), repeat=2)}
    looks["blink"] = sitting.look(identity, (0, 0), rng, opening=0)
    return {name: rendering.jpeg for name, rendering in looks.items()}


class Visit:
    def __init__(self, page, url):
        self.page, self.complaints = page, []
        page.set_default_timeout(WAIT_MS)
        page.on("filechooser", lambda chooser: None)  # from now, since listening takes a moment to begin
        page.on("console", lambda message: message.type == "error" and self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("request", lambda request: self._check_host(request.url, url))
        self.verdict = page.get_by_role("region", name="Result").get_by_role("status")
        self.id = page.get_by_label("ID", exact=True)
        self.people = page.get_by_role("tabpanel", name="People")
        self.stage, self.guidance, self.question, self.person, self.news = (
            page.locator(f"#{name}") for name in ("stage", "guidance", "confirm", "person", "news")
        )

    def _check_host(self, address, own):
        if not address.startswith((own, "blob:", "data:")):
            self.complaints.append(address)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def choose(self, files, button="Choose files"):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(files)

    def send(self, action, eye_id, *files):
        if eye_id:
            self.id.fill(eye_id)
        self.choose(files)
        self.press(action)

    def chosen(self):
        return self.page.locator("#pictures span").all_text_contents()

    def change_scene(self, **changes):
        self.page.evaluate("changes => Object.assign(scene, changes)", changes)

    def sees(self, text, where=None):
        """And the screen that says so fits its width, and has no serious finding."""
        expect(where or self.verdict).to_contain_text(text)
        expect(where or self.verdict).to_be_visible()
        if folder := os.environ.get("SCLERA_KERAS_SCREENSHOTS"):
            name = re.sub(r"\W+", "_", f"{self.page.viewport_size['width']} {text}")[:60]
            self.page.screenshot(path=f"{folder}/{name}.png")
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(Axe().axe_script)
        findings = self.page.evaluate("async () => (await axe.run({resultTypes: ['violations']})).violations")
        serious = [(f["id"], f["nodes"][0]["html"]) for f in findings if f["impact"] in ("serious", "critical")]
        assert not serious, serious
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def lose_answers(self, pattern):
        """The next such request reaches the server, and its answer never comes back."""
        self.page.route(pattern, lambda route: (route.fetch(), route.abort()), times=1)

    def excuse(self, *causes):
        """Chromium itself notes each request that fails, however well the page takes it."""
        for cause in causes:
            noted = [text for text in self.complaints if text.startswith("Failed to load resource") and cause in text]
            assert noted, cause
            self.complaints = [text for text in self.complaints if text not in noted]


@pytest.fixture
def visit(browser, monkeypatch):
    """With a `scene` the page has the camera of camera.js and its `cast`. With a `clock` its time can be moved on."""
    monkeypatch.setattr("sclera_keras.recogniser.recogniser.draw_targets", partial(draw_targets, Random(26)))
    visits = []

    def visit(url, token=ADMIN_TOKEN, look="wide", scene=None, cast=None, clock=False, permissions=()):
        width, scheme = LOOKS[look]
        context = browser.new_context(
            viewport={"width": width, "height": 800},
            color_scheme=scheme,
            reduced_motion="reduce",
            permissions=permissions,
        )
        if scene is not None:
            people = {
                who: {name: base64.b64encode(jpeg).decode() for name, jpeg in own.items()}
                for who, own in (cast or {"ann": gazes_of(0), "bob": gazes_of(1)}).items()
            }
            context.add_init_script(f"{_CAMERA}\nsetUpCamera({json.dumps(people)}, {json.dumps(scene)});")
        if clock:
            context.clock.install()
        visits.append(Visit(context.new_page(), url))
        visits[-1].page.goto(f"{url}/#token={token}" if token else url)
        return visits[-1]

    yield visit
    for each in visits:
        each.page.context.close()
    complaints = [text for each in visits for text in each.complaints]
    assert not complaints, complaints


class Held:
    """Stands for a method, and keeps each call waiting until `release` is set."""

    def __init__(self, method):
        self.method, self.calls, self.release = method, [], threading.Event()

    def __call__(self, *given, **how):
        self.calls.append(given)
        assert self.release.wait(120)
        return self.method(*given, **how)


@pytest.fixture
def hold(monkeypatch):
    held = []

    def hold(owner, name):
        held.append(Held(getattr(owner, name)))
        monkeypatch.setattr(owner, name, held[-1])
        return held[-1]

    yield hold
    for each in held:
        each.release.set()


def as_file(content, name="eye.jpg"):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def outcomes(live, route):
    return [line["outcome"] for line in live.audit() if line["route"] == f"/v1/{route}"]
