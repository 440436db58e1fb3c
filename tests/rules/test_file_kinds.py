"""What a file's name tells."""

import pytest

from ccsync.rules import file_kinds

CREDENTIALS = """
    .env .env.production .ENV.local prod.env .envrc config/master.key tls.pem store.JKS vault.kdbx terraform.tfstate
    terraform.tfstate.backup prod.tfvars id_ed25519 .npmrc db_password.txt Chrome-Passwords.csv secrets.yaml
    service-account.json passwords.md .aws/config cookies.txt
"""
OTHERS = ".env.example password_reset.py secrets.rs docs/password-policy.md id_rsa.pub tokenizer.yaml keyboard.txt"


@pytest.mark.parametrize("name", CREDENTIALS.split() + OTHERS.split())
def test_a_credential_is_told_from_code_about_one(name):
    assert file_kinds.is_credential(name) == (name in CREDENTIALS.split())


def test_only_source_and_documents_are_common():
    common = ["a.py", "src/App.TSX", "notes.md", "Dockerfile", "package.json", ".gitignore", "pkg/__init__.py"]
    others = ["a.csv", "a.sql", "a.json", "app.zip", "a.sqlite", "shot.png", "a.o", "output", "a.log"]
    assert list(filter(file_kinds.is_common, common + others)) == common


def test_files_with_no_ending_are_alike_only_within_a_folder():
    likeness = file_kinds.likeness
    assert likeness("bin/start") == likeness("bin/stop") != likeness("start")
    assert likeness("LICENSE") != likeness("output")
    assert likeness("a/x.CSV") == likeness("b/y.csv")
