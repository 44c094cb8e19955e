"""The page's camera, with a rendered eye that follows the dot."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from experiments.service_process import VERIFY_TOKEN
from sclera_keras import Recogniser
from sclera_keras.io.images import encode_jpeg, read_image
from sclera_keras.service.demo import prepare_demo
from tests.service.browsing import IRIS_WIDTH, either_look, gazes_of, outcomes

pytest_plugins = ["tests.service.browsing"]
ANN = {"who": "ann"}


@pytest.fixture
def watch(hold):
    """Records the calls of a recogniser's method."""

    def watch(live, name):
        method = hold(live.recogniser, name)
        method.release.set()
        return method.calls

    return watch


def start(user, eye_id="ann"):
    user.id.fill(eye_id)
    user.press("Use the camera")


def iris_width_in(live, frame):
    return 2 * live.recogniser.check(frame).eyes[0].radius


def test_it_guides_and_then_a_living_eye_follows_the_dot(live, visit):
    user = visit(live.url, VERIFY_TOKEN, "narrow", scene={**ANN, "isDark": True})
    start(user)
    user.sees("More light", user.guidance)
    user.change_scene(isDark=False, zoom=0.3)
    user.sees("Come closer", user.guidance)
    user.change_scene(zoom=1, across=280)
    expect(user.guidance).to_contain_text("Bring your eye to the middle")
    assert outcomes(live, "challenges") == []
    user.change_scene(across=0)
    user.sees("The eye followed the dot")
    assert outcomes(live, "verify")[-1] == "match"
    assert len(outcomes(live, "challenges")) == 1
    seen = user.page.evaluate("({...seen, tracks: seen.tracks.map((track) => track.readyState)})")
    assert seen["tracks"] == ["ended"]
    assert seen["spoken"] == []
    expect(user.page.get_by_role("tab")).to_have_count(0)
    assert "Score" not in user.page.inner_text("main")

    user.change_scene(who=None)
    user.press("Use the camera")
    user.page.keyboard.press("Escape")
    expect(user.page.get_by_role("button", name="Use the camera")).to_be_focused()
    expect(user.verdict).to_be_empty()


@either_look
def test_the_dot_and_its_words_are_towards_the_persons_own_right_and_up(live, visit, look):
    user = visit(live.url, look=look)
    user.page.evaluate("import('./page/stage.js').then((module) => { window.screenOfDot = module; })")
    user.page.evaluate("screenOfDot.open({title: ['Verify'], kind: 'form'})")
    width, height = user.page.viewport_size.values()
    for target, words, place in [
        ((-1, -1), "Look down and left", (0, height)),
        ((0, 0), "Look straight ahead", (width / 2, height / 2)),
        ((1, 1), "Look up and right", (width, 0)),
    ]:
        user.page.evaluate("target => screenOfDot.showDot(target)", list(target))
        box = user.page.locator("#dot").bounding_box()
        assert (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) == pytest.approx(place, abs=30)
        expect(user.page.locator("#direction")).to_have_text(words)
        expect(user.page.locator("#direction")).to_be_in_viewport(ratio=0.99)
    user.sees("Look up and right", user.guidance)


def test_a_4k_camera_sends_the_eyes_region_at_full_resolution(live, visit, watch):
    sent, checked = watch(live, "verify"), watch(live, "check")
    user = visit(live.url, scene={**ANN, "width": 3840, "height": 2160})
    start(user)
    expect(user.verdict).to_contain_text("It is a match")
    assert max(max(read_image(frame).shape) for (frame,) in checked) <= 1280
    for frame in sent[0][1:]:
        assert read_image(frame).shape[:2] == pytest.approx((3.5 * IRIS_WIDTH, 5 * IRIS_WIDTH), rel=0.1)
    assert iris_width_in(live, sent[0][1]) == pytest.approx(IRIS_WIDTH, rel=0.1)


def test_of_two_eyes_both_are_sent_since_either_may_be_the_enrolled_one(serve, visit, watch):
    def face(gaze):
        x, _, y = gaze.partition(",")
        other = gazes_of(1)[f"{-int(x)},{y}" if y else gaze]
        return encode_jpeg(np.hstack([read_image(gazes_of(0)[gaze]), read_image(other)[:, ::-1]]), 92)

    live = serve()
    live.recogniser.enroll("ann", encode_jpeg(read_image(face("0,0"))[:, 800:], 92))
    sent = watch(live, "verify")
    cast = {"ann": {gaze: face(gaze) for gaze in gazes_of(0)}}
    user = visit(live.url, scene={**ANN, "width": 1920, "height": 1080}, cast=cast)
    start(user)
    expect(user.verdict).to_contain_text("It is a match")
    assert len(live.recogniser.check(sent[0][1]).eyes) == 2


def test_a_flat_picture_of_the_owner_fails(live, visit):
    user = visit(live.url, look="narrow", scene={**ANN, "isFlat": True})
    start(user)
    user.sees("No living eye was seen")
    assert "match" not in outcomes(live, "verify")


@pytest.mark.parametrize("lens", [{}, {"zoom": {"min": 1, "max": 8}, "focusMode": ["manual", "continuous"]}])
def test_a_sensors_spare_pixels_are_reached_by_zoom_or_else_by_photographs(live, visit, watch, lens):
    sent = watch(live, "verify")
    user = visit(live.url, scene={**ANN, "zoom": 0.5, "sensor": {"gain": 2, "lens": lens}})
    start(user)
    expect(user.verdict).to_contain_text("It is a match")
    assert iris_width_in(live, sent[0][1]) == pytest.approx(IRIS_WIDTH, rel=0.1)
    assert bool(user.page.evaluate("seen.photos")) != bool(lens)
    focus = {"focusMode": "continuous", "pointsOfInterest": [pytest.approx({"x": 0.5, "y": 0.5}, abs=0.1)]}
    assert user.page.evaluate("seen.lens") == ({"zoom": 2, **focus} if lens else {})


def test_a_blink_and_a_late_glance_are_taken_again_with_spoken_directions(live, visit, monkeypatch):
    path = ((1, 1), (-1, 0), (1, -1), (0, 1), (-1, -1), (1, 0))
    monkeypatch.setattr("sclera_keras.recogniser.recogniser.draw_targets", lambda: path)
    user = visit(live.url, scene={"who": None, "blinks": [1], "lagsAt": 3})
    start(user)
    user.page.get_by_label("Speak the directions").check()
    user.change_scene(who="ann")
    expect(user.verdict).to_contain_text("It is a match")
    assert outcomes(live, "verify") == ["refused", "match"]
    assert len(outcomes(live, "challenges")) == 1
    ways = ["up and right", "left", "down and right", "up", "down and left", "right", "left", "up"]
    directions = [
        text for text in user.page.evaluate("seen.spoken") if text.startswith("Look") and "camera" not in text
    ]
    assert directions == [f"Look {way}" for way in ways]


def test_someone_who_leaves_costs_no_try_and_leaves_nothing_for_the_next(live, visit, eyes):
    user = visit(live.url, scene={**ANN, "leavesAt": 2})
    user.choose(eyes["ann"][2])
    start(user)
    user.sees("lost sight of the eye")
    assert outcomes(live, "verify") == []
    user.change_scene(who="ann", leavesAt=99)
    with user.page.expect_request("**/v1/challenges"):
        user.press("Use the camera")
    user.page.wait_for_function("() => seen.dots.length >= 8")
    user.page.keyboard.press("Escape")
    user.change_scene(who="bob")
    user.press("Use the camera")
    expect(user.verdict).to_contain_text("Not a match")
    assert outcomes(live, "verify")[-1] == "no_match"
    assert user.chosen() == []


@either_look
def test_enrolling_keeps_a_frame_of_each_gaze_once_it_is_confirmed(serve, visit, eyes, watch, look):
    live = serve()
    sent = watch(live, "enroll")
    user = visit(live.url, look=look, scene=ANN)
    user.tab("Enrol")
    start(user)
    user.page.keyboard.type("e Smith\n")
    user.sees("Enrol this person as ann?", user.stage)
    assert sent == []
    user.press("Enrol", user.stage)
    user.sees("ann is enrolled")
    assert live.recogniser.gallery.ids() == {"ann": user.page.evaluate("new Set(seen.dots.map(String)).size")}
    assert live.recogniser.verify("ann", eyes["ann"][0])


def test_a_trait_of_the_skin_runs_the_challenge_too(serve, visit, tmp_path):
    live = serve(Recogniser.create(tmp_path / "skin.db", "periocular-aligned"))
    gazes = gazes_of(0, (512, 512), 64)
    live.recogniser.enroll("ann", *(jpeg for gaze, jpeg in gazes.items() if gaze != "blink"), force=True)
    user = visit(live.url, scene={**ANN, "width": 480, "height": 480}, cast={"ann": gazes})
    start(user)
    expect(user.verdict).to_contain_text("The eye followed the dot")


def test_the_best_of_a_stops_frames_is_the_open_and_sharp_one(live, visit):
    user = visit(live.url)
    sharp, blink = gazes_of(0)["1,0"], gazes_of(0)["blink"]
    blurred = cv2.imencode(".jpg", cv2.blur(read_image(sharp)[..., ::-1], (7, 1)))[1].tobytes()
    choose = """async (jpegs) => {
        const canvases = await Promise.all(jpegs.map(async (bytes) => {
            const picture = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
            const canvas = new OffscreenCanvas(picture.width, picture.height);
            canvas.getContext("2d", {willReadFrequently: true}).drawImage(picture, 0, 0);
            return canvas;
        }));
        return canvases.indexOf((await import("./page/frames.js")).bestOf(canvases));
    }"""
    for jpegs, best in [([sharp, blurred, blink], 0), ([blink, sharp, blurred], 1), ([sharp, sharp], 1)]:
        assert user.page.evaluate(choose, list(map(list, jpegs))) == best


@pytest.mark.parametrize(
    ("focus", "first", "ends"),
    [(105, 66, (90, 125)), (105, 190, (90, 125)), (400, 66, (135, 170)), (45, 50, None)],
    ids=["from afar", "from too near", "a macro lens", "a lens that never will"],
)
def test_guidance_stops_where_the_picture_is_sharpest(live, visit, shoot, focus, first, ends):
    """Someone does as they are told, before a lens that blurs an iris of more than `focus` pixels."""
    page, image = visit(live.url).page, shoot(0, 0).image
    page.evaluate("import('./page/guide.js').then(({Guide}) => { window.guide = new Guide(true); })")
    width, told = first, []
    for step in range(16):
        small = cv2.resize(image, None, fx=width / 300, fy=width / 300, interpolation=cv2.INTER_AREA)
        frame = cv2.GaussianBlur(small, (0, 0), 0.5 + 6 * max(0, width / focus - 1))
        check = live.door.send_files("check", cv2.imencode(".png", frame[..., ::-1])[1].tobytes()).json()
        for look in range(2):
            told.append(page.evaluate("([check, now]) => guide.advise(check, now)", [check, 500 * step + 250 * look]))
        if told[-1] not in ("Come closer", "Move back a little"):
            break
        width *= 1.15 if told[-1] == "Come closer" else 1 / 1.15
    if ends:
        assert told[-1] == ""
        assert ends[0] < width < ends[1]
    else:
        assert "as sharp as this camera gets" in told[-1]
    assert "Come closer" not in told[told.index("Move back a little") :] if "Move back a little" in told else ends


def test_the_browsers_own_camera_is_opened_at_its_full_size(live, visit):
    user = visit(live.url, permissions=["camera"])
    start(user)
    expect(user.guidance).to_contain_text("Look at the camera")
    widths = "(track) => [track.getSettings().width, track.getCapabilities().width.max]"
    used, most = user.page.evaluate(f"({widths})(document.querySelector('video').srcObject.getTracks()[0])")
    assert used == most > 1920


@pytest.mark.parametrize(("host", "told"), [("127.0.0.1", "was not allowed"), ("door.test", "only over HTTPS")])
def test_without_a_camera_it_says_why_and_offers_a_file(live, visit, host, told):
    user = visit(f"http://{host}:{live.port}", look="narrow")
    start(user)
    user.sees(told, user.page.locator("#camera-error"))
    expect(user.page.get_by_role("button", name="Choose files")).to_be_focused()


def test_the_demo_shows_a_living_eye_pass_and_its_photograph_fail(serve, visit, robust, tmp_path):
    recogniser = Recogniser(tmp_path / "demo.db", pipeline=robust)
    user = visit(serve(recogniser, samples=prepare_demo(recogniser)).url)
    user.sees("This is a demo", user.page.locator("#demo"))
    user.press("The same eye")
    expect(user.verdict).to_contain_text("nothing shows that the person is here")
    user.press("A living eye")
    user.sees("This is sample-ann.The eye followed the dot")
    user.press("Its photograph")
    expect(user.verdict).to_contain_text("No living eye was seen")
