"""The page under a kiosk's token."""

import pytest
from playwright.sync_api import expect

from sclera_keras.recogniser.gallery.tokens import NamedTokens
from tests.service.browsing import outcomes

pytest_plugins = ["tests.service.browsing"]
INVITATION = "Look into the camera to begin"
# Resolves once the camera has given so many more frames.
AFTER_FRAMES = """async (count) => {
    const video = document.querySelector("video");
    for (; count > 0; count -= 1) await new Promise((next) => video.requestVideoFrameCallback(next));
}"""
# Keeps each notice that is shown, since they clear themselves, and a slow test might miss one.
KEEP_NOTICES = """() => {
    const [notice, kept] = [document.getElementById("notice"), (window.notices = [])];
    new MutationObserver(() => notice.textContent && kept.push(notice.textContent)).observe(notice, {childList: true});
}"""


@pytest.fixture
def token(live):
    return NamedTokens(live.recogniser.gallery).add("front door", "kiosk")


def notices_until(user, text):
    user.page.wait_for_function("text => notices.some((notice) => notice.includes(text))", arg=text)
    return user.page.evaluate("notices.splice(0)")


def test_it_idles_greets_clears_itself_and_turns_a_stranger_away(live, visit, token, wait_until):
    user = visit(live.url, token, scene={"who": None})
    user.page.evaluate(KEEP_NOTICES)
    user.sees(INVITATION, user.guidance)
    expect(user.page.get_by_role("button")).to_have_count(0)
    wait_until(lambda: len(outcomes(live, "check")) >= 3)
    user.page.evaluate(AFTER_FRAMES, 15)
    assert [line["route"] for line in live.audit() if line["route"] != "other"] == ["/v1/service", *["/v1/check"] * 3]

    user.change_scene(who="ann")
    assert notices_until(user, "Welcome")[0] == "Welcomeann"
    user.sees("Step back for the next person", user.stage)
    assert "ann" not in user.stage.inner_text()
    assert len(outcomes(live, "challenges")) == 1
    user.change_scene(who=None)
    expect(user.guidance).to_have_text(INVITATION)

    user.change_scene(who="bob")
    assert not any("Welcome" in notice for notice in notices_until(user, "Not recognised"))
    assert outcomes(live, "identify")[-1] == "no_match"


def test_a_photograph_is_not_greeted_and_is_tried_again_only_on_request(live, visit, token):
    user = visit(live.url, token, "narrow", scene={"who": "ann", "isFlat": True})
    user.page.evaluate(KEEP_NOTICES)
    notices_until(user, "Please try again")
    expect(user.stage).to_contain_text("Step back")
    assert "match" not in outcomes(live, "identify")
    assert len(outcomes(live, "challenges")) == 1
    user.change_scene(isFlat=False)
    user.press("Start again")
    notices_until(user, "Welcome")


def test_it_survives_a_reload_a_lost_camera_an_outage_and_a_throttle(live, visit, token):
    user = visit(live.url, token, "narrow", scene={"who": None})
    expect(user.guidance).to_have_text(INVITATION)
    user.page.route(
        "**/v1/service", lambda route: route.fulfill(status=503, json={"code": "busy", "message": ""}), times=1
    )
    user.page.reload()
    expect(user.guidance).to_have_text(INVITATION)
    user.page.evaluate(KEEP_NOTICES)

    user.change_scene(isUnplugged=True)
    user.page.evaluate("seen.tracks[0].stop()")
    user.sees("No camera was found", user.stage)
    live.stop()
    user.change_scene(isUnplugged=False, who="ann")
    user.sees("This screen will come back by itself", user.stage)
    throttled = {"status": 429, "headers": {"Retry-After": "3"}, "json": {"code": "too_many_failures", "message": ""}}
    user.page.route("**/v1/challenges", lambda route: route.fulfill(**throttled), times=1)
    live.start()
    assert "Wait 3 seconds" in notices_until(user, "Welcome")[-2]

    NamedTokens(live.recogniser.gallery).revoke("front door")
    user.change_scene(who=None)
    expect(user.page.locator("#sign-in")).to_contain_text("not accepted")
    assert user.page.evaluate("seen.tracks.every((track) => track.readyState === 'ended')")
    user.excuse("503", "ERR_CONNECTION", "429", "401")
