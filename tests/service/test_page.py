"""The page in real Chromium. Every test also fails on a console error, or a request to another host."""

import os
import re
import shutil
import threading

import cv2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from experiments.service_process import ADMIN_TOKEN, VERIFY_TOKEN
from sclera_keras.io.images import encode_jpeg, read_image
from sclera_keras.recogniser.gallery.failures import Backoff
from sclera_keras.service.settings import SampleEye

expect.set_options(timeout=60_000)
LOOKS = {"wide": (1200, "light"), "narrow": (360, "dark")}
either_look = pytest.mark.parametrize("look", LOOKS)
HAND_OVER = """([kind, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "eye.jpg", {type: "image/jpeg"}));
    const how = {bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data};
    document.body.dispatchEvent(kind === "drop" ? new DragEvent(kind, how) : new ClipboardEvent(kind, how));
}"""


@pytest.fixture(scope="module")
def browser(photographs, tmp_path_factory):
    """Its camera plays ann's eye, in the dark for three seconds and then in the light."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    eye = cv2.resize(read_image(photographs / "ann" / "2.jpg"), (896, 512))
    frames = [eye // 40] * 90 + [cv2.convertScaleAbs(eye, alpha=1 - step / 2000) for step in range(210)]
    clip = tmp_path_factory.mktemp("camera") / "clip.mjpeg"
    clip.write_bytes(b"".join(encode_jpeg(frame, 92) for frame in frames))
    arguments = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip}"]
    arguments += ["--host-resolver-rules=MAP door.test 127.0.0.1", "--no-proxy-server", "--deny-permission-prompts"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


class Visit:
    def __init__(self, page, url):
        self.page, self.complaints = page, []
        page.on("console", lambda message: message.type == "error" and self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("request", lambda request: self._check_host(request.url, url))
        self.verdict = page.get_by_role("region", name="Result").get_by_role("status")

    def _check_host(self, address, own):
        if not address.startswith((own, "blob:", "data:")):
            self.complaints.append(address)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def type_id(self, eye_id):
        self.page.get_by_label("ID", exact=True).fill(eye_id)

    def send(self, action, eye_id, *files):
        if eye_id:
            self.type_id(eye_id)
        with self.page.expect_file_chooser() as chooser:
            self.press("Choose files")
        chooser.value.set_files(files)
        self.press(action)

    def sees(self, text, where=None):
        """And the screen that says so fits its width, and has no serious finding."""
        expect(where or self.verdict).to_contain_text(text)
        findings = Axe().run(self.page).response["violations"]
        assert [(f["id"], f["nodes"][0]["html"]) for f in findings if f["impact"] in ("serious", "critical")] == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("SCLERA_KERAS_SCREENSHOTS"):
            name = re.sub(r"\W+", "_", f"{self.page.viewport_size['width']} {text}")
            self.page.screenshot(path=f"{folder}/{name}.png", full_page=True)

    def excuse(self, cause):
        """Chromium itself notes each request that fails, however well the page takes it."""
        noted = [text for text in self.complaints if text.startswith("Failed to load resource") and cause in text]
        assert noted
        self.complaints = [text for text in self.complaints if text not in noted]


@pytest.fixture
def visit(browser):
    visits = []

    def visit(url, token=ADMIN_TOKEN, look="wide", camera=True):
        width, scheme = LOOKS[look]
        context = browser.new_context(
            viewport={"width": width, "height": 800},
            color_scheme=scheme,
            reduced_motion="reduce",
            permissions=["camera"] if camera else [],
        )
        visits.append(Visit(context.new_page(), url))
        visits[-1].page.goto(f"{url}/#token={token}" if token else url)
        return visits[-1]

    yield visit
    for each in visits:
        each.page.context.close()
    assert [text for each in visits for text in each.complaints] == []


def as_file(content, name="eye.jpg"):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


@either_look
def test_enrolling_verifying_a_refusal_identifying_and_removal(serve, visit, eyes, dark, look):
    live, name = serve(), "<b>x</b> ../a&b#" + "w" * 40
    user = visit(live.url, look=look)
    page = user.page
    user.tab("Enrol")
    assert "token" not in page.url
    user.send("Enrol", name, *eyes["ann"][:2])
    user.sees(f"{name} is enrolled, and now has 2 pictures")

    user.tab("Verify")
    user.send("Verify", name, eyes["ann"][2])
    user.sees(f"This is {name}.")
    picture = page.get_by_role("img", name="traced vessels")
    assert picture.locator("circle").count() == len(live.recogniser.explain(name, eyes["ann"][2]).places) > 30
    user.send("Verify", name, eyes["bob"][0])
    user.sees("Not a match")
    user.send("Verify", name, as_file(dark))
    user.sees("too dark: add light")
    user.tab("Identify")
    user.send("Identify", "", eyes["ann"][2])
    user.sees("Recognised")

    live.recogniser.enroll("bob", eyes["bob"][0])
    user.tab("People")
    people = page.get_by_role("tabpanel", name="People")
    user.sees("2 people", people)
    page.get_by_label("Search the IDs").fill("<B>")
    expect(people).to_contain_text("1 person found")
    user.press(f"Remove {name}")
    user.sees("erased for good", page.get_by_role("dialog"))
    assert page.locator("b").count() == 0
    user.press("Keep")
    assert name in live.recogniser.gallery.ids()
    user.press(f"Remove {name}")
    user.press("Remove")
    user.sees(f"{name} was removed", people)
    assert list(live.recogniser.gallery.ids()) == ["bob"]


@either_look
def test_the_camera_guides_and_takes_the_picture_when_it_is_good(live, visit, look):
    user = visit(live.url, VERIFY_TOKEN, look)
    user.type_id("ann")
    user.press("Use the camera")
    expect(user.page.locator("#guidance")).to_contain_text("More light")
    user.page.evaluate("window.track = document.querySelector('video').srcObject.getTracks()[0]")
    user.sees("It is a match")
    assert user.page.evaluate("track.readyState") == "ended"
    expect(user.page.get_by_role("tab")).to_have_count(0)
    assert "Score" not in user.page.inner_text("main")
    assert [line["outcome"] for line in live.audit() if line["route"] == "/v1/verify"] == ["match"]


@either_look
def test_the_camera_takes_three_pictures_to_enrol(serve, visit, eyes, look, monkeypatch):
    live, looked = serve(), threading.Event()
    check, calls = live.recogniser.check, []

    def held_after_one(*files):
        if any(calls):
            looked.wait(60)
        calls.append((answer := check(*files)).usable)
        return answer

    monkeypatch.setattr(live.recogniser, "check", held_after_one)
    user = visit(live.url, look=look)
    user.tab("Enrol")
    user.type_id("ann")
    user.press("Use the camera")
    user.sees("Got 1 of 3", user.page.locator("#guidance"))
    looked.set()
    user.sees("ann is enrolled, and now has 3 pictures")
    assert live.recogniser.verify("ann", eyes["ann"][0])


@pytest.mark.parametrize(("host", "told"), [("127.0.0.1", "was not allowed"), ("door.test", "only over HTTPS")])
def test_without_a_camera_it_says_why_and_offers_a_file(live, visit, host, told):
    user = visit(f"http://{host}:{live.port}", look="narrow", camera=False)
    user.press("Use the camera")
    user.sees(told, user.page.locator("#camera-error"))
    expect(user.page.get_by_role("button", name="Choose files")).to_be_focused()


@pytest.mark.parametrize("kind", ["drop", "paste"])
def test_a_picture_may_be_dropped_or_pasted(live, visit, eyes, kind):
    user = visit(live.url)
    user.type_id("ann")
    user.page.evaluate(HAND_OVER, [kind, list(eyes["ann"][2].read_bytes())])
    user.press("Verify")
    expect(user.verdict).to_contain_text("It is a match")


def test_it_works_by_keyboard_alone(live, visit, eyes):
    user = visit(live.url, token=None)
    page, keys = user.page, user.page.keyboard
    user.sees("Sign in", page.locator("#sign-in"))
    keys.type(f"{ADMIN_TOKEN}\n")
    expect(page.get_by_label("ID", exact=True)).to_be_focused()
    keys.type("ann\n")
    user.sees("Add a photograph first", page.locator("#form-error"))
    with page.expect_file_chooser() as chooser:
        keys.press("Space")
    chooser.value.set_files(eyes["ann"][2])
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    expect(user.verdict).to_contain_text("It is a match")
    for key in (*["Shift+Tab"] * 5, "ArrowLeft"):
        keys.press(key)
    expect(page.get_by_role("button", name="Remove ann")).to_be_visible()
    for key in ("Tab", "Tab", "Enter", "Tab", "Enter"):
        keys.press(key)
    expect(page.get_by_role("tabpanel", name="People")).to_contain_text("ann was removed")


@either_look
def test_each_thing_that_goes_wrong_says_what_to_do_next(serve, visit, eyes, look):
    live = serve(backoff=Backoff(failures=1, first=600))
    live.recogniser.enroll("ann", eyes["ann"][0])
    user = visit(live.url, "stale", look)
    user.sees("not accepted", user.page.locator("#sign-in"))
    user.page.get_by_label("Token").fill(ADMIN_TOKEN)
    user.press("Sign in")
    user.send("Verify", "nobody", eyes["bob"][0])
    user.sees("Nobody is enrolled as nobody")
    user.send("Verify", "ann", as_file(b"text", "notes.jpg"))
    user.sees("notes.jpg: it is not an image")
    user.send("Verify", "ann", eyes["bob"][0])
    expect(user.verdict).to_contain_text("Not a match")
    user.press("Verify")
    user.sees("Wait 10 minutes")
    user.tab("Enrol")
    user.send("Enrol", "anne", eyes["ann"][1])
    user.sees("enrolled already, as 'ann'")
    user.press("Yes, it is someone else")
    expect(user.verdict).to_contain_text("anne is enrolled")
    user.send("Enrol", "ann", eyes["cy"][0])
    user.sees("Is this ann's other eye?")
    user.press("Yes, it is the same person")
    expect(user.verdict).to_contain_text("ann is enrolled, and now has 2")
    for status in ("401", "404", "422", "429", "409"):
        user.excuse(status)


def test_it_shows_progress_and_recovers_when_the_server_comes_back(live, visit, eyes, monkeypatch):
    user, release, verify = visit(live.url, look="narrow"), threading.Event(), live.recogniser.verify
    user.type_id("ann")
    live.stop()
    user.send("Verify", "ann", eyes["ann"][2])
    user.sees("cannot be reached", user.page.locator("#connection"))
    live.start()
    expect(user.page.locator("#connection")).to_contain_text("The server is back")
    monkeypatch.setattr(live.recogniser, "verify", lambda *given, **how: release.wait(60) and verify(*given, **how))
    user.press("Verify")
    user.sees("Reading the eye")
    expect(user.page.get_by_role("progressbar")).to_be_visible()
    release.set()
    expect(user.verdict).to_contain_text("It is a match")
    user.excuse("ERR_CONNECTION")


def test_a_demo_offers_samples_and_says_what_it_cannot_detect(serve, visit, eyes):
    live = serve(samples=[SampleEye("same", "The same eye", "verify", "ann", eyes["ann"][2].read_bytes())])
    live.recogniser.enroll("ann", eyes["ann"][0])
    user = visit(live.url)
    user.sees("Nothing here detects a printed or replayed eye", user.page.locator("#demo"))
    user.press("The same eye")
    expect(user.verdict).to_contain_text("It is a match")
