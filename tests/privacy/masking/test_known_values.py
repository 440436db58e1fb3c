"""Many known values are found wherever a plain search for each would find them."""

from hypothesis import given
from hypothesis import strategies as st

from ccsync.privacy.masking.known_values import KnownValues

FILLERS = [b"filler-%04d" % number for number in range(100)]
VALUES = st.lists(st.text("ab\u00e9", min_size=8, max_size=14).map(str.encode), min_size=1, max_size=4, unique=True)


@given(VALUES, st.data())
def test_each_is_found_at_any_place(values, data):
    text = b"".join(data.draw(st.lists(st.sampled_from([*values, b"a", b"b", b"filler-", b"0007"]), max_size=12)))
    known = [*FILLERS, *values]
    plain = {(start, start + len(each)) for each in known for start in range(len(text)) if text.startswith(each, start)}
    assert set(KnownValues(known).spans_in(text)) == plain
