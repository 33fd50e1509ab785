import pytest
from hypothesis import given, settings, strategies as st

from pytest_patchverdict.cases import AnswerKey, Attempt, Case, Step, encode_case
from pytest_patchverdict.cases._redact import Scrubber, private_matter, scrub_case

# Put together here, so that no secret scanner takes this file for a leak.
TOKEN = "ghp" + "_" + "a1B2" * 9

SCRUBBED = {
    "Ask jo.doe+ci@mail.example.org.": "Ask REDACTED_EMAIL_1.",
    "+jo@example.com": "+REDACTED_EMAIL_1",
    r"Author:\njo@example.com": r"Author:\nREDACTED_EMAIL_1",
    "\x1b[31mjo@example.com": "\x1b[31mREDACTED_EMAIL_1",
    "See https://example.com/a_(b)?q=1, then": "See REDACTED_URL_1, then",
    "[docs](http://example.com/x)": "[docs](REDACTED_URL_1)",
    "postgres://jo:hunter2@db.internal/app": "REDACTED_URL_1",
    "git clone git@example.com:jo/app.git": "git clone REDACTED_URL_1",
    "www.example.com": "REDACTED_URL_1",
    'File "/home/jo/app/a.py", line 3': 'File "/REDACTED_HOME/app/a.py", line 3',
    "/Users/jo.doe/app": "/REDACTED_HOME/app",
    "file:///home/jo/app": "file:///REDACTED_HOME/app",
    "/mnt/nfs/home/jo/app": "/mnt/nfs/REDACTED_HOME/app",
    r"C:\Users\Jo Doe\app": r"/REDACTED_HOME\app",
    f"export GH={TOKEN}": "export GH=REDACTED_KEY_1",
    'api_key = "q8Zr41xw9k"': 'api_key = "REDACTED_KEY_1"',
    "Authorization: Bearer q8Zr41xw9kLm20PqRs77": "Authorization: Bearer REDACTED_KEY_1",
    "?to=jo%40example.com": "?to=REDACTED_EMAIL_1",
    "_jo@example.com_": "REDACTED_EMAIL_1",
    "jo@example.com al@example.com": "REDACTED_EMAIL_1 REDACTED_EMAIL_2",
    r"c:\users\jo\app": r"/REDACTED_HOME\app",
    f"{TOKEN} {TOKEN}x": "REDACTED_KEY_1 REDACTED_KEY_2",
    "sk" + "-" + "a1B2" * 6: "REDACTED_KEY_1",
    "glpat" + "-" + "abc_" * 5: "REDACTED_KEY_1",
    f'token = "{TOKEN}"': 'token = "REDACTED_KEY_1"',
    "PASSWORD=hunter2024 SECRET=HUNTER2024": "PASSWORD=REDACTED_KEY_1 SECRET=REDACTED_KEY_2",
    "get http://h.example/{id}/x now": "get REDACTED_URL_1 now",
    "token = q8Zr41xw9kLm20Pq": "token = REDACTED_KEY_1",
}

ORDINARY_CODE = [
    "y = x@layer.weight",
    "y = a@np.eye(3)",
    "+@pytest.mark.skip",
    "npm install left-pad@1.3.0",
    "--- a/app/home/views.py",
    "/testbed/home/views/index.py",
    "token = self.next_token()",
    "password = hashed_password2",
    "hf_hub_download_with_retry(name)",
    "@@ -1,2 +1,3 @@",
    "y = a@b.to(device)",
    *(
        f"y = a@{receiver}.wq"
        for receiver in ("self", "cls", "other", "np", "numpy", "torch", "jnp")
    ),
    "TOKEN=read_base64(path)",
    "TOKEN = previous2",
    "token = q8Zr41xw9kLm20P",
    "token = previous_value_number_2",
    "MAX_TOKEN=10000000",
    "y = a@b.mT + a@b.mH",
    "hf_hub_download_with_many_retries",
    'password = "placeholder"',
    "token=previous2",
]


@pytest.mark.parametrize(("text", "expected"), SCRUBBED.items())
def test_private_text_is_replaced(text, expected):
    assert Scrubber()(text) == expected


@pytest.mark.parametrize("text", ORDINARY_CODE)
def test_code_that_only_looks_private_is_kept(text):
    assert Scrubber()(text) == text


def test_a_patch_that_swaps_one_address_for_another_still_does():
    patch = "-u = 'http://old.example'\n+u = 'http://new.example'\n"
    case = Case(AnswerKey(id="a"), Attempt(issue="Use http://new.example", patch=patch))
    clean = scrub_case(case).attempt
    assert clean.issue == "Use REDACTED_URL_1"
    assert clean.patch == "-u = 'REDACTED_URL_2'\n+u = 'REDACTED_URL_1'\n"


def test_every_text_of_a_case_is_scrubbed():
    text = "jo@example.com"
    step = Step(**{name: text for name in Step.__struct_fields__ if name != "exit_code"})
    fields = dict.fromkeys(Attempt.__struct_fields__, text) | {"steps": (step,)}
    fields["patch_encoding"] = None
    case = Case(AnswerKey(id="a", fail_to_pass=(text,), test_patch=text), Attempt(**fields))
    assert encode_case(scrub_case(case)) == encode_case(case).replace(
        text.encode(), b"REDACTED_EMAIL_1"
    )


@pytest.mark.parametrize(("patch", "steps"), [(None, None), ("", ())])
def test_unknown_and_empty_stay_apart(patch, steps):
    case = Case(AnswerKey(id="a"), Attempt(issue="x", patch=patch, steps=steps))
    assert scrub_case(case) == case


@pytest.mark.parametrize(
    ("output", "matter"),
    [
        ("-----BEGIN OPENSSH " + "PRIVATE KEY-----", "a private key"),
        ("jo [at] example [dot] com", "a spelled-out email"),
        ("-----BEGIN PUBLIC KEY-----", None),
        ("items[at].value", None),
    ],
)
def test_what_cannot_be_scrubbed_is_named(output, matter):
    attempt = Attempt(issue="x", patch="", steps=(Step(command="cat a", output=output),))
    assert private_matter(Case(AnswerKey(id="a"), attempt)) == matter
    assert private_matter(Case(AnswerKey(id="a"), Attempt(issue=output, patch=""))) == matter


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("+- "),
            st.lists(st.sampled_from([*SCRUBBED, *ORDINARY_CODE, " ", "'", "="]), max_size=4),
        ),
        max_size=5,
    )
)
def test_a_diff_keeps_its_lines_and_their_signs(lines):
    text = "\n".join(sign + "".join(pieces) for sign, pieces in lines)
    signs = [line[:1] for line in Scrubber()(text).split("\n")]
    assert signs == [line[:1] for line in text.split("\n")]
