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


@pytest.mark.parametrize("heading", [b"[%s]", b"# %s", b"%s:", b"%s {"])
def test_a_value_follows_its_section(heading):
    one, two = (heading % name + b"\nx\nkey=" for name in (b"one", b"two"))
    local, arriving = one + b"AAA\n" + two + b"BBB", two + AWS + b"\n" + one + AWS
    assert refill(local, arriving) == (two + b"BBB\n" + one + b"AAA", True)


def test_a_value_follows_the_line_before_it():
    local, arriving = b"one\nkey=AAA\ntwo\nkey=BBB", b"two\nkey=%s\none\nkey=%s" % (AWS, AWS)
    assert refill(local, arriving) == (b"two\nkey=BBB\none\nkey=AAA", True)


def test_one_of_two_equal_values_is_no_guess():
    assert refill(b"key=AAA\nkey=AAA", b"new\nkey = " + AWS) == (b"new\nkey = AAA", True)


def test_a_value_does_not_fill_more_masks_than_it_had():
    arriving = b"key = %s\nkey = %s" % (AWS, AWS)
    assert refill(b"key=AAA", arriving) == (arriving, False)


def test_masks_with_no_word_before_them_are_not_paired():
    assert refill(b"AAA one", AWS + b" two\nnew") == (AWS + b" two\nnew", False)


def test_text_without_a_mask_arrives_as_it_is():
    assert refill(b"key=AAA\nmore", b"key=") == (b"key=", True)
