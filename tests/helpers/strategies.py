from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from ccsync.claude.fields import sealed_spans
from ccsync.rules import spellings, tokens

quick = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
SYSTEMS = ("linux", "darwin", "win32")


def tokenizer(os, roots, in_json=True):
    known = [each for name, root in roots.items() for each in spellings.of_folder(os, name, root, in_json)]
    return tokens.Tokenizer(known, in_json)


def carry(data, source, target, in_json=True):
    """`source` and `target` are an OS and the project's root on it."""
    sealed = sealed_spans(data) if in_json else ()
    body, legend = tokenizer(source[0], {"P:app": source[1]}, in_json).tokenize(data, sealed)
    assert tokens.restore(body, legend) == data
    return tokens.render(body, legend, lambda _: target[1], author_os=source[0], os=target[0], in_json=in_json)


@st.composite
def places(draw):
    """An OS and a root on it, as awkward as that OS allows."""
    os = draw(st.sampled_from(SYSTEMS))
    letters = "abnu0 {}!#%'(&.é项😀\u2028" + ("" if os == "win32" else '"\\\n\t:')
    names = draw(st.lists(st.text(letters, min_size=1, max_size=5), min_size=1, max_size=3))
    if os == "win32":
        return os, draw(st.sampled_from(["C:\\", "P:\\", "\\\\nas\\share\\"])) + "\\".join(names)
    return os, "/" + "/".join(names)


def texts_about(os, root):
    """Random text would never hold a root or a token, so it is put together from the pieces that matter."""
    spelled = [each.text.decode() for each in spellings.of_folder(os, "P:app", root, False)]
    marks = ["{", "{{", "}}", "!", "{{!", "{{HOME}}", "{{P:app}}", "{{P:app#2}}", "P:app", "{{SLUG:.}}", "{{ENV:X}}"]
    glue = [*"\\/\"' \n:`nué", "\\\\", "u00e9", " a\\b", "/a b"]
    pieces = st.sampled_from(spelled) | st.sampled_from(marks) | st.sampled_from(glue) | st.text(max_size=2)
    return st.lists(pieces, max_size=12).map("".join)
