"""Whatever is done to a gallery, in whatever order, no ID holds two people and no confirmed template is lost."""

from collections import Counter
from functools import cache
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from sclera_keras import Gallery, InputError, errors
from sclera_keras.traits import trait_named
from sclera_keras.traits.sclera.keys import keyed_key

PEOPLE, PHOTOGRAPHS = 3, 3
KEYS = [keyed_key(bytes([number]) * 32) for number in range(2)]
ids = st.sampled_from(["ann", "ann ", "bob", "cy"])
people = st.integers(0, PEOPLE - 1)
numbers = st.integers(0, PHOTOGRAPHS - 1)
shots = st.tuples(people, numbers)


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
        return (trait.protection.under(key) if key else trait).encode(sample(shot)).stored

    class Machine(RuleBasedStateMachine):
        """`confirmed` has the shots of each call that succeeded. It knows nothing of which calls should."""

        def __init__(self):
            super().__init__()
            self.gallery = Gallery.create(next(paths))
            self.confirmed = {}

        def succeeds(self, name, call, *arguments, refusal=errors.DoubtfulEnrolment):
            try:
                call(*arguments)
            except refusal:
                outcomes[name, "refused"] += 1
                return False
            outcomes[name, "done"] += 1
            return True

        @rule(eye_id=ids, person=people, own=st.lists(numbers, min_size=1, max_size=2), stray=st.none() | shots)
        def enroll(self, eye_id, person, own, stray):
            given = [(person, number) for number in own] + ([stray] if stray else [])
            if self.succeeds("enroll", self.gallery.enroll, eye_id, *map(sample, given)):
                self.confirmed.setdefault(eye_id.strip(), set()).update(given)

        @rule(eye_id=ids)
        def remove(self, eye_id):
            if self.succeeds("remove", self.gallery.remove, eye_id, refusal=errors.UnknownId):
                del self.confirmed[eye_id.strip()]

        @precondition(lambda self: self.confirmed)
        @rule(protects=st.booleans(), shift=st.integers(0, 1), stray=st.none() | shots)
        def rekey(self, protects, shift, stray):
            names = list(self.confirmed)
            given = dict(zip(names[shift:] + names[:shift], map(set, self.confirmed.values()), strict=True))
            given[names[0]] |= {stray} - {None}
            key = KEYS[self.gallery.key is KEYS[0]] if protects or self.gallery.key else None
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
            assert self.gallery.threshold() >= (8.5 if key else 15)

    run_state_machine_as_test(Machine, settings=settings(max_examples=20, stateful_step_count=14))
    assert len(outcomes) == 8, outcomes  # each change was both made and refused
