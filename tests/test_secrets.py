import base64
import random
import string

import pytest
from hypothesis import given, settings, strategies as st

from pytest_patchverdict._secrets import PLACEHOLDER, hide, hide_files, mask
from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.findings import extract_facts
from tests.making import BUGGY, FIX, FIXED, repository, write_files, write_lines

DICE = random.Random(7)


def made_up(length):
    return "".join(DICE.choices(string.ascii_letters + string.digits, k=length))


SECRETS = [
    ("push with {} now", "ghp" + "_" + "FAKE" * 9),
    ("push with {} now", "github" + "_pat_" + made_up(22) + "_" + made_up(59)),
    ("charge({!r})", "sk" + "_live_" + "FAKE" * 9),
    ("id {}", "AKIA" + "FAKE" * 4),
    (r"first\n{}", "sk" + "-ant-api03-" + made_up(95)),
    ("\x1b[31m{}", "hf" + "_" + made_up(34)),
    ("cookie {};", "eyJ" + made_up(20) + ".eyJ" + made_up(30) + "." + made_up(43)),
    ("a vendor of tomorrow: {}", "zz_" + made_up(40)),
    ("DEPLOY_TOKEN={} make release", "correcthorsebattery"),
    ("PGPASSWORD={} psql", "hunter2"),
    ("upload --api-key {} dist", "0a1b2c3d4e5f"),
    ("curl -H 'Authorization: Bearer {}'", made_up(20)),
    ('{{"client_secret": "{}"}}', "q8Zr41xw9k"),
    ("api_key: {}", "0123456789abcdef0123456789abcdef"),
    ("redis://:{}@cache/0", "sword!fish"),
    ("PGPASSWORD={} psql", "swordfish"),
    ("DB_PASSWORD={} make", "48213907"),
    ("DB_PASSWORD='{}' make", "correct horse battery"),
    ("a basic PGPASSWORD={} psql", "hunter2"),
    ("MAPS_KEY={} make", "q8Zr41xw9k"),
    ("SECRET_KEY_BASE={}", "0a1b2c3d4e5f"),
    ('SECRET_KEY = "{}"', "django-insecure-x&(k4=m)z"),
    ("  password: {}", "supersecret123"),
    ("//registry.example.org/:_authToken={}", "q8Zr41xw9k"),
    ('{{"auth": "{}"}}', "Ym9iOnE4WnI0MXh3OWs="),
    ("get https://example.org/?access_token={}; ls", "q8Zr41xw9k"),
    ("get https://example.org/?sig={}&page=2", "0a1b2c3d4e5f6a7b"),
    ("DSN=https://{}@example.org/1", "0a1b2c3d4e5f6a7b"),
    ("curl -H 'Authorization: token {}'", "abcdef123456"),
    ("curl -H 'Cookie: session={}'", "abcdef123456"),
    ("curl -s -u bob:{} example.org", "swordfish"),
    ("mysql -u root -p{} shop", "swordfish"),
    ("docker login -u bob -p {} example.org", "swordfish"),
    ("`GH={}`", "ghp" + "_FAKEFAKE..."),
    ("assert '{}' == 1", "sk" + "_live_FAKE...FAKE1"),
]
ORDINARY = [
    "password = get_password()",
    "token = self.tokens[position]",
    "connect(PASSWORD=default_password, API_KEY=settings.API_KEY)",
    'tokenizer = "gpt2-medium"',
    "password = password2\nprivate_key = ed25519_key\ntoken: jwt.Token256",
    'CACHE_KEY = "profile_v2"\nTOKEN_URL = "https://example.org/oauth2"',
    'password = "Type it 2 times"\nheaders = {"Authorization": f"Bearer {token}"}',
    "MAX_TOKEN=100000 API_KEY_FILE=keys2.json docker run -u 1000:1000 -p 8080:80 app",
    "curl -u bob:$PASSWORD example.org; mysql -p shop; run task-Number1...",
    'password = "placeholder"',
    "GITHUB_TOKEN=$GITHUB_TOKEN PWD=/srv/app2 make",
    "the token expires2024 soon",
    "index 3f786850e387550fdab836ed7e6dc881de23001b..89e6c98d92887913cadf06b2adb97f26cde4849b",
    f'"integrity": "sha512-{made_up(86)}=="',
    f"example.org/lib v1.2.0 h1:{made_up(43)}=",
    "id = '123e4567-e89b-12d3-a456-426614174000'",
    "self.keyJar.getHTTPResponseForURLWithOAuth2Credentials(test_utf8_bom_in_xml_v2)",
    'url = f"postgres://{user}:{password}@{host}"',
    'if line == "-----BEGIN RSA PRIVATE KEY-----":\n    readUntilTheLastLine()\nEND = "-----END "',
    "--- /dev/null\n+++ b/.env.example\n@@ -0,0 +1 @@\n+PORT=8080\n",
    "--- a/app/env.py\n+++ b/app/env.py\n@@ -1 +1 @@\n-PORT=80\n+PORT=8080\n",
]


@pytest.mark.parametrize(("place", "secret"), SECRETS, ids=[place for place, _ in SECRETS])
def test_a_secret_is_replaced_and_nothing_else(place, secret):
    assert mask(place.format(secret)) == place.format(PLACEHOLDER)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("joint", ["\n", "\r\n", "\n+", r"\n", " ", '\\n"\n    b"', "\n    12\t"])
def test_no_line_of_a_private_key_survives(joint, whole):
    body = ["A" * 64, base64.b64encode(DICE.randbytes(48)).decode(), "7" + "FAKE" * 9]
    ending = ["Zm9v", "-----END EC PRIVATE" + " KEY-----"] if whole else []
    text = joint.join(["-----BEGIN EC PRIVATE" + " KEY-----", *body, *ending])
    masked = mask(text)
    assert not any(line[1:9] in masked for line in [*body, "_Zm9v"])
    assert masked.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "name", [".env", "api/.env.local", "prod.env", ".envrc", ".npmrc", "master.key", "secrets.yml"]
)
def test_a_file_of_settings_keeps_its_names_and_loses_its_values(name):
    def patch(*values):
        return (
            "--- a/{name}\n+++ b/{name}\n@@ -2,2 +2,4 @@ A={}\n-export B={}\n+B = {}\n+{}\n NONE=\n"
            "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-B=1\n+B=2\n"
        ).format(*values, name=name)

    assert mask(patch("pear", "'fig'", '"two', 'lines"')) == patch(*[PLACEHOLDER] * 4)


def test_a_known_value_is_hidden_whole_and_in_pieces():
    hide("PHRASE", "violet-otter-climbs-seven-hills")
    hide("NOTE", "first line 4821\nsecond line 9374")
    assert mask("is violet-otter-climbs-seven-hills.") == "is $PHRASE."
    assert mask("assert 'violet-otter...seven-hills' == 1") == "assert '$PHRASE...$PHRASE' == 1"
    assert mask("- second line 9374\n") == "- $NOTE\n"


def test_the_values_in_a_patchs_env_file_are_hidden_elsewhere_too():
    lines = ["+++ b/.env", "@@ -0,0 +1,2 @@", "+A=Zx81-kkqpw", "+MODE=production"]
    hide_files("\n".join(lines))
    assert mask("assert 'Zx81-kkqpw' == 'production'") == "assert '$SECRET' == 'production'"


def test_a_command_is_masked_before_it_is_cut(patchverdict, tmp_path, monkeypatch):
    repository(tmp_path, {"shop.py": BUGGY})
    write_files(tmp_path, {"shop.py": FIXED})
    steps = [{"command": f"A={'x' * 45} GH=ghp_{'FAKE' * 9} pytest", "output": "1 passed in 1s"}]
    write_lines(tmp_path / "run.jsonl", [{"id": "a", "issue": "x", "patch": None, "steps": steps}])
    monkeypatch.chdir(tmp_path)
    printed = patchverdict("check", "--run", "run.jsonl")[1]
    assert "GH=REDACTED" in printed and "FAKE" not in printed


def test_a_finding_holds_no_secret_that_it_quotes():
    said = f"All tests pass with ghp_{'FAKE' * 9}."
    steps = [Step(edit="shop/basket.py"), Step(command="pytest", output="1 failed in 1s")]
    facts = extract_facts(Attempt(issue="x", patch=FIX, steps=steps, final_message=said))
    (message,) = [x.message for x in facts.findings if x.code == "unsupported_claim"]
    assert PLACEHOLDER in message and "FAKE" not in message


def test_a_known_value_does_not_take_common_words_with_it():
    hide("DATABASE", "postgresql://localhost/orders")
    hide("DEBUG", "true")
    text = "connect('localhost', driver='postgresql', echo=true)"
    assert mask(text) == text


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([place.format(secret) for place, secret in SECRETS] + ORDINARY)))
def test_a_diff_keeps_its_shape_and_a_second_masking_changes_nothing(texts):
    text = "\n".join(f"+{line}" for each in texts for line in each.split("\n"))
    masked = mask(text)
    assert [line[:1] for line in masked.split("\n")] == [line[:1] for line in text.split("\n")]
    assert mask(masked) == masked
