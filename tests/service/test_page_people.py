"""The page's People list: one person's record, and importing a folder."""

import json
import shutil
from datetime import datetime

import pytest
from playwright.sync_api import expect

from sclera_keras.recogniser.gallery.failures import Backoff
from tests.service.browsing import either_look

pytest_plugins = ["tests.service.browsing"]


@pytest.fixture
def folder(photographs, dark, tmp_path):
    """Two good people, one of them twice, and each thing that can be wrong with a folder."""
    folder = tmp_path / "staff"
    copies = {
        "Bob%2FB/0.jpg": "bob/0.jpg",
        "Bob%2FB/more/1.jpg": "bob/1.jpg",
        "Bob%2FB/@eaDir/thumb.jpg": "cy/0.jpg",
        "ann/2.jpg": "ann/2.jpg",
        "cy/0.jpg": "cy/0.jpg",
        "cyril/1.jpg": "cy/1.jpg",
        "loose.jpg": "cy/2.jpg",
    }
    others = {"cy/cut.jpg": b"text", "dark/0.jpg": dark, "empty/notes.txt": b"text", ".git/0.jpg": dark}
    for name, content in (others | {name: (photographs / own).read_bytes() for name, own in copies.items()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def rename(user, old, new):
    if user.person.is_hidden():
        user.press(f"Show {old}")
    user.page.get_by_label("New ID").fill(new)
    user.press("Rename")


@either_look
def test_a_record_is_shown_unlocked_exported_pruned_and_replaced(serve, visit, eyes, look):
    live = serve(backoff=Backoff(failures=1, first=600))
    gallery = live.recogniser.gallery
    live.recogniser.enroll("ann", *eyes["ann"][:2])
    live.door.send_files("verify", eyes["bob"][0], id="ann")
    user = visit(live.url, look=look)
    user.tab("People")
    user.press("Show ann")
    user.sees("Locked for 10 minutes", user.person)
    first = gallery.show("ann")[0]
    row = user.person.get_by_role("listitem").first
    expect(row).to_contain_text(f"{first.side.capitalize()} eye")
    expect(row).to_contain_text(str(datetime.fromisoformat(first.enrolled_at).astimezone().year))
    user.press("Unlock")
    expect(user.person).to_contain_text("ann was unlocked")
    assert live.door.send_files("verify", eyes["ann"][2], id="ann").json()["match"]

    with user.page.expect_download() as download:
        user.press("Export")
    assert download.value.suggested_filename == "ann.json"
    exported = json.loads(download.value.path().read_text())
    assert exported["templates"] == gallery.export("ann")["templates"]

    kept = gallery.templates("ann")[1]
    user.press(f"Remove template {first.number}")
    user.sees("ann keeps 1 other", user.question)
    user.press("Remove", user.question)
    user.sees(f"Template {first.number} of ann was removed", user.person)
    assert gallery.templates("ann") == [kept]

    user.press("Replace all")
    user.sees("All that this ID holds is replaced", user.page.locator("#attempt"))
    user.send("Replace", "", eyes["ann"][0], eyes["ann"][2])
    expect(user.verdict).to_contain_text("Replaced")
    assert len(gallery.templates("ann")) == 2
    assert kept not in gallery.templates("ann")


def test_another_id_is_never_replaced_by_a_slip(live, visit):
    user = visit(live.url)
    user.tab("People")
    user.press("Show ann")
    user.press("Replace all")
    user.id.fill("bob")
    expect(user.page.locator("#submit")).to_have_text("Enrol")


@either_look
def test_renaming_asks_before_a_merge_and_again_in_doubt(live, visit, eyes, look):
    gallery = live.recogniser.gallery
    live.recogniser.enroll("anne", eyes["ann"][2], force=True)
    live.recogniser.enroll("bob", eyes["bob"][0])
    user = visit(live.url, look=look)
    user.tab("People")
    rename(user, "bob", "<i>Rob</i>")
    expect(user.people).to_contain_text("bob was renamed to")
    rename(user, "anne", "ann")
    user.sees("cannot be parted again", user.question)
    user.press("Cancel")
    assert gallery.ids() == {"<i>Rob</i>": 1, "ann": 2, "anne": 1}
    rename(user, "anne", "ann")
    user.press("Merge")
    user.sees("anne was merged into", user.people)
    rename(user, "<i>Rob</i>", "ann")
    user.press("Merge")
    user.sees("each would get in as ann", user.question)
    assert gallery.ids() == {"<i>Rob</i>": 1, "ann": 3}
    user.press("Yes, it is the same person")
    expect(user.people).to_contain_text("1 person.")
    assert gallery.ids() == {"ann": 4}
    user.excuse("409", "404")


def test_a_removal_whose_answer_is_lost_gets_its_true_outcome(live, visit):
    user = visit(live.url)
    user.tab("People")
    user.page.route("**/v1/ids?id=ann", lambda route: route.abort(), times=1)
    user.press("Remove ann")
    user.press("Remove")
    expect(user.people).to_contain_text("ann was not removed. Try again")

    waiting = []
    user.page.route("**/healthz", lambda route: waiting.append(route), times=1)
    user.lose_answers("**/v1/ids?id=ann")
    user.press("Remove ann")
    with user.page.expect_request("**/healthz"):
        user.press("Remove")
    user.sees("It is not known whether ann was removed, until the server answers", user.people)
    waiting[0].continue_()
    expect(user.page.locator("#people-status")).to_have_text("ann was removed.")
    user.excuse("ERR_FAILED", "404")


def test_the_list_is_as_a_person_expects(live, visit, robust, eyes):
    eye = robust.read_eyes(eyes["bob"][0])[0]
    for name in ["Tom", "Émile", "kim", *(f"visitor {number}" for number in range(10, 40))]:
        live.recogniser.gallery.enroll(name, eye, force=True)
    user = visit(live.url, look="narrow")
    user.tab("People")
    names, search = user.page.locator("#people-list bdi"), user.page.get_by_label("Search the IDs")
    expect(names).to_have_count(34)
    assert names.all_text_contents()[:4] == ["ann", "Émile", "kim", "Tom"]
    user.press("Remove visitor 30")
    place = user.page.evaluate("scrollY")
    user.press("Remove")
    user.sees("visitor 30 was removed", user.people)
    assert user.page.evaluate("scrollY") == place > 500
    expect(user.page.locator("#people-status")).to_be_in_viewport()
    expect(user.page.get_by_role("button", name="Show visitor 31")).to_be_focused()
    for text, found in [("emile", "Émile"), (" kim", "kim")]:
        search.fill(text)
        expect(names).to_have_text([found])
    user.page.reload()
    expect(names).to_have_text(["kim"])


@either_look
def test_a_folder_is_imported_with_progress_a_stop_and_a_list_of_who_was_left_out(live, visit, folder, hold, look):
    user, enroll = visit(live.url, look=look), hold(live.recogniser, "enroll")
    report = user.page.get_by_role("region", name="Import")
    user.tab("People")
    user.choose(folder, "Import a folder")
    user.sees("Import 6 people?", user.question)
    user.press("Import")
    user.sees("Importing 2 of 6", report)
    user.press("Stop")
    enroll.release.set()
    expect(report).to_contain_text("Stopped: 1 enrolled, 1 enrolled already")
    user.press("Resume")
    user.sees("Done: 2 enrolled, 1 enrolled already, 4 left out", report)
    expect(user.page.locator("#left-out li")).to_contain_text(
        [
            "loose.jpg: it is in no",
            "cyril: this person seems to be enrolled already, as 'cy'",
            "too dark",
            "empty: there",
        ]
    )
    expect(user.page.locator("#import-notes")).to_contain_text("cy: cut.jpg: it is not an image")
    expect(user.people).to_contain_text("3 people")
    assert live.recogniser.gallery.ids() == {"Bob/B": 2, "ann": 2, "cy": 1}
    user.excuse("422", "409")


def test_an_import_resumes_after_an_outage_and_after_a_reload(live, visit, folder, hold):
    for name in ("cy", "cyril", "dark", "empty"):
        shutil.rmtree(folder / name)
    user = visit(live.url)
    report = user.page.get_by_role("region", name="Import")
    user.tab("People")
    user.choose(folder / "Bob%2FB", "Import a folder")
    expect(report).to_contain_text("Nothing was imported")
    user.page.route("**/v1/enroll", lambda route: route.abort(), times=1)
    user.choose(folder, "Import a folder")
    user.press("Import")
    expect(report).to_contain_text("Done: 1 enrolled, 1 enrolled already")
    user.page.reload()
    enroll = hold(live.recogniser, "enroll")
    user.choose(folder, "Import a folder")
    user.press("Import")
    expect(report).to_contain_text("Done: 0 enrolled, 2 enrolled already")
    assert enroll.calls == []
    user.excuse("ERR_FAILED")
