"""The page's forms, and signing in."""

from dataclasses import replace

import cv2
import pytest
from playwright.sync_api import expect

from experiments.service_process import ADMIN_TOKEN, VERIFY_TOKEN
from sclera_keras.io.images import encode_jpeg, read_image
from sclera_keras.recogniser.gallery.failures import Backoff
from sclera_keras.recogniser.gallery.tokens import NamedTokens
from sclera_keras.service import Tokens
from tests.service.browsing import as_file, either_look, outcomes

pytest_plugins = ["tests.service.browsing"]
HAND_OVER = """([kind, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "eye.jpg", {type: "image/jpeg"}));
    const how = {bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data};
    document.body.dispatchEvent(kind === "drop" ? new DragEvent(kind, how) : new ClipboardEvent(kind, how));
}"""


def shrunk(file):
    """With an iris of 84 px, which is only just usable."""
    small = cv2.resize(read_image(file), None, fx=0.28, fy=0.28, interpolation=cv2.INTER_AREA)
    return as_file(encode_jpeg(small, 95), "far.jpg")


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
    expect(user.verdict).to_contain_text("It is a match")
    places = page.get_by_role("img", name="traced vessels").locator("circle").count()
    user.sees(f"This is {name}.")
    assert places == len(live.recogniser.explain(name, eyes["ann"][2]).places) > 30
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


@pytest.mark.parametrize("kind", ["drop", "paste"])
def test_a_picture_may_be_dropped_or_pasted(live, visit, eyes, kind):
    user = visit(live.url)
    user.id.fill("ann")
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
    for key in (*["Shift+Tab"] * 4, "ArrowLeft"):
        keys.press(key)
    expect(page.get_by_role("button", name="Remove ann")).to_be_visible()
    for key in (*["Tab"] * 4, "Enter", "Tab", "Enter"):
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
    assert user.chosen() == ["notes.jpg"]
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
    user.excuse("401", "404", "422", "429", "409")


def test_it_shows_progress_and_recovers_when_the_server_comes_back(live, visit, eyes, hold):
    user = visit(live.url, look="narrow")
    user.id.fill("ann")
    live.stop()
    user.send("Verify", "ann", eyes["ann"][2])
    user.sees("cannot be reached", user.page.locator("#connection"))
    live.start()
    expect(user.page.locator("#connection")).to_contain_text("The server is back")
    verify = hold(live.recogniser, "verify")
    user.press("Verify")
    user.sees("Reading the eye")
    expect(user.page.get_by_role("progressbar")).to_be_visible()
    verify.release.set()
    expect(user.verdict).to_contain_text("It is a match")
    user.excuse("ERR_CONNECTION")


def test_a_match_is_not_left_for_the_next_person(live, visit, eyes):
    user = visit(live.url, VERIFY_TOKEN, clock=True)
    for move_on in (lambda: user.id.fill("an"), lambda: user.page.clock.fast_forward(31_000)):
        for file, told in [(eyes["ann"][2], "It is a match"), (eyes["bob"][0], "Not a match")]:
            user.send("Verify", "ann", file)
            expect(user.verdict).to_contain_text(told)
            move_on()
            expect(user.verdict).to_be_empty()
            assert user.chosen() == []
    user.send("Verify", "ann", eyes["ann"][2])
    expect(user.verdict).to_contain_text("It is a match")
    user.press("Verify")
    expect(user.page.locator("#form-error")).to_contain_text("Add a photograph first")
    expect(user.verdict).to_be_empty()
    assert len(outcomes(live, "verify")) == 5


def test_enrol_anyway_takes_the_id_that_the_field_shows_and_forces_no_other(live, visit, eyes):
    user = visit(live.url)
    user.tab("Enrol")
    user.send("Enrol", "bbo", shrunk(eyes["bob"][0]))
    user.sees("far.jpg: every photograph is only just usable")
    user.id.fill("bob")
    user.press("Enrol anyway")
    expect(user.verdict).to_contain_text("bob is enrolled")
    user.send("Enrol", "bob", eyes["cy"][0])
    expect(user.verdict).to_contain_text("Is this bob's other eye?")
    user.id.fill("ann")
    user.press("Yes, it is the same person")
    expect(user.verdict).to_contain_text("Is this ann's other eye?")
    assert live.recogniser.gallery.ids() == {"ann": 2, "bob": 1}
    user.excuse("409")


def test_leaving_an_enrolment_still_tells_its_outcome(serve, visit, eyes, hold, wait_until):
    live = serve()
    user, enroll = visit(live.url, look="narrow"), hold(live.recogniser, "enroll")
    user.tab("Enrol")
    user.send("Enrol", "ann", eyes["ann"][0])
    expect(user.verdict).to_contain_text("Reading the eye")
    user.tab("Verify")
    enroll.release.set()
    user.sees("ann is enrolled, and now has 1 picture", user.news)
    expect(user.verdict).to_be_empty()

    enroll.release.clear()
    user.tab("Enrol")
    user.send("Enrol", "bob", eyes["bob"][0])
    expect(user.verdict).to_contain_text("Reading the eye")
    wait_until(lambda: len(enroll.calls) == 2)
    user.page.reload()
    expect(user.news).to_contain_text("during the enrolment of bob. It is not known whether that was done")
    enroll.release.set()

    user.page.route("**/v1/enroll", lambda route: route.abort(), times=1)
    user.send("Enrol", "cy", eyes["cy"][0])
    expect(user.verdict).to_contain_text("It is not known whether cy was enrolled")
    user.excuse("ERR_FAILED")


def test_one_bad_file_is_named_in_our_words_and_replaced_alone(serve, visit, eyes, dark):
    live = serve()
    first, second, third = (as_file(file.read_bytes()) for file in eyes["ann"])
    user = visit(live.url, look="narrow")
    user.tab("Enrol")
    user.send("Enrol", "ann", first, as_file(second["buffer"][:9000], "cut.jpg"), third)
    user.sees("cut.jpg: the image is damaged or cut off. Choose")
    user.send("Enrol", "", as_file(eyes["bob"][0].read_bytes(), "odd.jpg"))
    expect(user.verdict).to_contain_text("(eye.jpg, eye (2).jpg); (odd.jpg)")
    user.press("Leave out odd.jpg")
    user.send("Enrol", "", as_file(dark, "dark.jpg"))
    expect(user.verdict).to_contain_text("now has 2 pictures")
    expect(user.verdict).to_contain_text("dark.jpg was left out")
    user.tab("Verify")
    blank = encode_jpeg(read_image(dark) * 0 + 128, 90)
    user.send("Verify", "ann", as_file(dark, "dark.jpg"), as_file(blank, "blank.jpg"))
    user.sees("blank.jpg: no open eye")
    expect(user.verdict).to_contain_text("dark.jpg: the photograph is too dark")
    user.excuse("422", "409")


def test_a_barely_usable_picture_that_fails_says_how_much_closer_to_come(live, visit, eyes):
    user = visit(live.url, VERIFY_TOKEN)
    user.send("Verify", "ann", shrunk(eyes["bob"][0]))
    user.sees("far.jpg: come 1.7 times closer")
    expect(user.verdict).not_to_contain_text("check the ID")


def restart_under(live, token):
    live.stop()
    live.settings = replace(live.settings, tokens=Tokens(token))
    live.start()


def test_the_form_survives_a_new_token_and_a_dialog_does_not(live, visit, eyes):
    user = visit(live.url)
    user.tab("Enrol")
    user.id.fill("bob")
    user.choose(eyes["bob"][0])
    restart_under(live, "second+token/with=signs+0123456789")
    user.press("Enrol")
    expect(user.page.locator("#sign-in")).to_contain_text("not accepted")
    user.page.goto(f"{live.url}/#token=second+token/with=signs+0123456789")
    user.press("Enrol")
    expect(user.verdict).to_contain_text("bob is enrolled")

    user.tab("People")
    user.press("Remove ann")
    restart_under(live, ADMIN_TOKEN)
    user.page.evaluate("import('./page/people.js').then((people) => people.refresh())")
    expect(user.question).to_be_hidden()
    expect(user.page.get_by_label("Token")).to_be_focused()
    user.page.keyboard.type(f"{ADMIN_TOKEN}\n")
    expect(user.people).to_contain_text("2 people")
    user.excuse("401")


def test_signing_out_leaves_nothing_in_the_form(live, visit, eyes):
    user = visit(live.url)
    user.id.fill("ann")
    user.choose(eyes["ann"][2])
    user.press("Sign out")
    user.page.keyboard.type(f"{VERIFY_TOKEN}\n")
    expect(user.id).to_be_focused()
    expect(user.id).to_be_empty()
    assert user.chosen() == []


def test_the_wait_after_failures_counts_down_and_its_end_is_announced(serve, visit, eyes):
    live = serve(backoff=Backoff(failures=1, first=600))
    live.recogniser.enroll("ann", eyes["ann"][0])
    live.door.send_files("verify", eyes["bob"][0], id="ann")
    user = visit(live.url, VERIFY_TOKEN, clock=True)
    user.send("Verify", "ann", eyes["ann"][1])
    timer = user.page.get_by_role("timer")
    expect(timer).to_contain_text("9:")
    user.page.clock.fast_forward("05:00")
    expect(timer).to_contain_text("4:")
    user.page.clock.fast_forward("05:00")
    expect(user.verdict).to_contain_text("You can try again now")
    user.excuse("429")


def test_a_missing_id_is_told_in_view_on_a_small_screen(live, visit, eyes):
    user = visit(live.url, look="narrow")
    user.page.set_viewport_size({"width": 360, "height": 480})
    user.send("Verify", "", *eyes["ann"], *eyes["bob"])
    user.sees("Enter an ID first", user.page.locator("#id-error"))
    expect(user.page.locator("#id-error")).to_be_in_viewport(ratio=0.9)
    expect(user.id).to_be_in_viewport()


def test_a_monitor_is_told_that_the_page_is_not_for_it(live, visit):
    user = visit(live.url, NamedTokens(live.recogniser.gallery).add("prometheus", "monitor"), "narrow")
    user.sees("not for a monitor's token", user.page.locator("#sign-in"))
