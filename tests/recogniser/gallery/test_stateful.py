"""Whatever is done to a gallery, in whatever order, no ID holds two people and no confirmed template is lost."""

from collections import Counter
from functools import cache, partial
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sclera_keras import Gallery, InputError, errors
from sclera_keras.protection.sealing import SealingKey
from sclera_keras.recogniser.gallery.index import Index
from sclera_keras.recogniser.gallery.tokens import NamedTokens
from sclera_keras.recogniser.rekey import reseal
from sclera_keras.traits import Template, trait_named
from sclera_keras.traits.sclera.keys import keyed_key

PEOPLE, PHOTOGRAPHS = 3, 3
KEYS = [keyed_key(bytes([number]) * 32) for number in range(2)]
SEALING_KEYS = [SealingKey(bytes([number]) * 32) for number in range(2)]
ids = st.sampled_from(["ann", "ann ", "bob", "cy"])
people = st.integers(0, PEOPLE - 1)
numbers = st.integers(0, PHOTOGRAPHS - 1)
shots = st.tuples(people, numbers)
# Steps that make each change once and have it refused once, which a random run may not.
TOUR = [
    ("enroll_two",),
    ("seal",),
    ("enroll", "ann ", 0, [1], (1, 1)),
    ("replace", 1, 1),
    ("replace", 0, 1),
    ("rename", 0, "bob"),
    ("rename", 0, "cy"),
    ("calibrate", 1e-9, True),
    ("calibrate", 1e-9, False),
    ("seal",),
    ("rekey", KEYS, 1, None),
    ("rekey", KEYS, 0, None),
    ("seal",),
    ("remove", "ann"),
    ("remove", "cy"),
]


@pytest.mark.filterwarnings("ignore::sclera_keras.errors.InputWarning")
def test_no_order_of_changes_joins_two_people_or_loses_a_template(robust, shoot, tmp_path):
    paths = (tmp_path / f"{number}.db" for number in count())
    outcomes = Counter()

    @cache
    def sample(shot):
        return robust.describe(shoot(*shot).image)

    @cache
    def template(shot, key):
        trait = trait_named("sclera")
        return (trait.protection.under(key) if key in KEYS else trait).encode(sample(shot)).stored

    class Machine(RuleBasedStateMachine):
        """`confirmed` has the shots of each call that succeeded. It knows nothing of which calls should."""

        def __init__(self):
            super().__init__()
            self.gallery = Gallery.create(next(paths))
            self.token = NamedTokens(self.gallery).add("door", "kiosk")
            self.index = None
            self.confirmed = {}

        def succeeds(self, name, call, *arguments, refusal=errors.DoubtfulEnrolment):
            try:
                call(*arguments)
            except refusal:
                outcomes[name, "refused"] += 1
                return False
            outcomes[name, "done"] += 1
            return True

        @initialize()
        def enroll_two(self):
            for person, eye_id in enumerate(["ann", "bob"]):
                self.enroll(eye_id, person, [0], None)

        @rule(eye_id=ids, person=people, own=st.lists(numbers, min_size=1, max_size=2), stray=st.none() | shots)
        def enroll(self, eye_id, person, own, stray):
            given = [(person, number) for number in own] + ([stray] if stray else [])
            if self.succeeds("enroll", self.gallery.enroll, eye_id, *map(sample, given)):
                self.confirmed.setdefault(eye_id.strip(), set()).update(given)

        @precondition(lambda self: self.confirmed)
        @rule(shift=st.integers(0, 1), number=numbers)
        def replace(self, shift, number):
            name, own = next(iter(self.confirmed.items()))
            shot = ((min(own)[0] + shift) % PEOPLE, number)
            if self.succeeds("replace", partial(self.gallery.enroll, replace=True), name, sample(shot)):
                assert not shift
                self.confirmed[name] = {shot}

        @rule(eye_id=ids)
        def remove(self, eye_id):
            if self.succeeds("remove", self.gallery.remove, eye_id, refusal=errors.UnknownId):
                del self.confirmed[eye_id.strip()]

        @precondition(lambda self: self.confirmed)
        @rule(which=numbers)
        def remove_a_template(self, which):
            name, own = next(iter(self.confirmed.items()))
            held = list(zip(self.gallery.show(name), self.gallery.templates(name), strict=True))
            shown, removed = held[which % len(held)]
            assert Gallery(self.gallery.path).remove(name, shown.number) == 1
            own -= {shot for shot in own if template(shot, self.gallery.key) == removed}
            if not own:
                del self.confirmed[name]

        @precondition(lambda self: self.confirmed)
        @rule(which=numbers, new=ids)
        def rename(self, which, new):
            old = list(self.confirmed)[which % len(self.confirmed)]
            if self.succeeds("rename", self.gallery.rename, old, new):
                moved = self.confirmed.pop(old)
                self.confirmed.setdefault(new.strip(), set()).update(moved)

        @rule()
        def seal(self):
            key = SEALING_KEYS[self.gallery.key is SEALING_KEYS[0]]
            if self.succeeds("seal", reseal, self.gallery, key, None, "sealed", refusal=InputError):
                self.gallery.use_key(key)

        @precondition(lambda self: self.confirmed)
        @rule(keys=st.sampled_from([KEYS, None, SEALING_KEYS]), shift=st.integers(0, 1), stray=st.none() | shots)
        def rekey(self, keys, shift, stray):
            names = list(self.confirmed)
            given = dict(zip(names[shift:] + names[:shift], map(set, self.confirmed.values()), strict=True))
            given[names[0]] |= {stray} - {None}
            keys = keys or (self.gallery.key and KEYS)
            key = keys and keys[self.gallery.key is keys[0]]
            samples = {name: [sample(shot) for shot in sorted(own)] for name, own in given.items()}
            if self.succeeds("rekey", self.gallery.rekey, samples, key):
                assert all(given[name] >= own for name, own in self.confirmed.items())
                self.confirmed = given

        @rule(far=st.sampled_from([0.1, 1e-9]), misfiled=st.booleans())
        def calibrate(self, far, misfiled):
            labelled = [(str(person), sample((person, number))) for person in range(PEOPLE) for number in (0, 1)]
            labelled += [("0", sample((1, 2)))] if misfiled else []
            before = self.gallery.threshold()
            if self.succeeds("calibrate", self.gallery.calibrate, labelled, far, refusal=InputError):
                assert self.gallery.threshold() >= before
            else:
                assert self.gallery.threshold() == before

        @rule()
        def copy(self):
            self.gallery = self.gallery.copy_to(next(paths))

        @invariant()
        def each_id_is_one_person_and_has_all_that_was_confirmed(self):
            owners = [{person for person, _ in own} for own in self.confirmed.values()]
            assert all(len(own) == 1 for own in owners)
            assert len(set().union(*owners)) == len(owners)
            held = {name: set(self.gallery.templates(name)) for name in self.gallery.ids()}
            key = self.gallery.key
            assert held == {name: {template(shot, key) for shot in own} for name, own in self.confirmed.items()}
            assert self.gallery.threshold() >= (8.5 if key in KEYS else 15)
            assert NamedTokens(self.gallery).find(self.token)

        @invariant()
        def another_process_keeps_a_true_index(self):
            with self.gallery.opened() as store:
                self.index = Index.of(self.gallery.path, store, Template(bytes(256)), self.index)
            expected = [template(shot, self.gallery.key).summary for own in self.confirmed.values() for shot in own]
            assert sorted(map(bytes, self.index.summaries)) == sorted(expected)
            assert self.index.eyes == len(self.confirmed)

    machine = Machine()
    for step, *arguments in TOUR:
        getattr(machine, step)(*arguments)
        machine.each_id_is_one_person_and_has_all_that_was_confirmed()
        machine.another_process_keeps_a_true_index()
    assert len(outcomes) == 14, outcomes  # each change was both made and refused
    outcomes.clear()
    run_state_machine_as_test(Machine, settings=settings(max_examples=16, stateful_step_count=14))
    assert len({name for name, _ in outcomes}) == 7, outcomes
