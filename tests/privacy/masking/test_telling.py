"""Which values are masked everywhere once they have been met."""

import pytest

from ccsync.privacy.masking import telling
from privacy.masking.secret_corpus import STOCK_ENV_FILE


def learned(text):
    return list(telling.in_env_file(text))


def test_no_stock_value_is_learned():
    assert learned(STOCK_ENV_FILE) == []


@pytest.mark.parametrize(
    "line",
    ["DB_PASSWORD=%s", "export DB_PASSWORD='%s'", 'API_KEY = "%s" # live', "APP_SALT=%s\r", "DB=mysql://app:%s@db/app"],
)
def test_a_real_one_is_learned_however_it_is_written(line):
    assert set(learned(f"DEBUG=1\n\n{line % 'Zq8vN2mXp4Lk9Rt7'}\n")) == {"Zq8vN2mXp4Lk9Rt7"}


@pytest.mark.parametrize(
    "value",
    ["MyPass9xQ2vL", "xkqzvbnmwt42", "xkqjwpvmzrtbnhdy", "abcd efgh ijkl mnop", "purple-Tiger-42-lamp", "48291057364"],
)
def test_a_password_need_not_look_random(value):
    assert learned(f"DB_PASSWORD={value}") == [value]


def test_what_only_resembles_a_secret_is_not_learned():
    lines = [
        "TOKEN_MODEL=gpt-4o-mini",
        "TOKEN_ENCODING=cl100k_base",
        "PASSWORD_HASHER=PBKDF2SHA256",
        "SEED=Seeds2024.sql",
    ]
    assert learned("\n".join([*lines, "GIT_REV=3f9a1c7e5b2d48e6a0c1f7d93b5e2a4c6d8e0f12"])) == []
