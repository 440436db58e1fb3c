"""Which values are masked everywhere once they have been met."""

import pytest

from ccsync.privacy.masking import telling
from privacy.masking.secret_corpus import STOCK_ENV_FILE


def learned(text):
    return list(filter(telling.is_telling, telling.in_env_file(text)))


def test_no_stock_value_is_learned():
    assert learned(STOCK_ENV_FILE) == []


@pytest.mark.parametrize(
    "line",
    ["DB_PASSWORD=%s", "export DB_PASSWORD='%s'", 'API_KEY = "%s" # live', "APP_SALT=%s\r", "DB=mysql://app:%s@db/app"],
)
def test_a_real_one_is_learned_however_it_is_written(line):
    assert set(learned(f"DEBUG=1\n\n{line % 'Zq8vN2mXp4Lk9Rt7'}\n")) == {"Zq8vN2mXp4Lk9Rt7"}
