"""Putting secrets back, with the finds given, so that no finder has a say."""

import re

import pytest

from ccsync.privacy.masking.refilling import Refill

AWS, CUSTOM = b"{{SECRET:aws}}", b"{{SECRET:custom}}"
SECRET = rb"AAA(?:\nAAA)?|BBB"


def refill(local, arriving):
    finds = [(*found.span(), "aws") for found in re.finditer(SECRET, local)]
    return Refill(local, finds, re.sub(SECRET, AWS, local)).of(arriving)


def test_it_never_guesses_between_two_values():
    arriving = b"new\nkey=" + AWS
    assert refill(b"key=AAA\nkey=BBB", arriving) == (arriving, False)


def test_text_deleted_beside_a_secret_stays_deleted():
    assert refill(b"key=AAA extra", b"key=" + AWS) == (b"key=AAA", True)


def test_an_edited_line_with_our_secret_is_not_what_a_foreign_mask_hides():
    assert refill(b"a=AAA\n", b"a=" + AWS + b" x\nb=" + CUSTOM + b"\n") == (b"a=AAA x\nb=" + CUSTOM + b"\n", True)


@pytest.mark.parametrize("first", [AWS, b"AAA\nAAA"], ids=["a mask that is text here", "a secret of two lines"])
def test_a_copy_with_one_more_mask_is_the_local_file(first):
    local = b"a=" + first + b"; b=theirs"
    assert refill(local, b"a=" + AWS + b"; b=" + CUSTOM) == (local, True)
