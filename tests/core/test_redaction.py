import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentx_node.redaction import safe

# Put together here, so that secret scanners do not take this file for a leak.
RANDOM = "Zq8" + "x7Kp2Lm9Vb4Nc6Rt1Wy3Hd5Fg0Js8Ae2Uo4Ii"
SECRETS = [
    ("{}", f"sk-ant-api03-{RANDOM}"),
    ("use {} now", f"ghp_{RANDOM}"),
    ("{}", f"github_pat_11{RANDOM}"),
    ("{}", f"glpat-{RANDOM}"),
    ("{}", f"sk_live_{RANDOM}"),
    ("id {}.", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("?key={}", f"AIza{RANDOM}"),
    ("{}", f"xoxb-1234-{RANDOM}"),
    ("{}", f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}"),
    ("/bot{}/send", f"123456789:AA{RANDOM}"),
    ("postgres://shop:{}@db/shop", "p@ss.word"),
    ("-H 'Authorization: Bearer {}'", "opaqueletters"),
    ("curl -u me:{} https://example.com", "hunter"),
    ("login --password {}", "hunter"),
    ("export DB_PASSWORD={}", "correcthorse"),
    ("AWS_SECRET_ACCESS_KEY={}\n", f"{RANDOM}/+"),
    ('{{"apiKey": "{}"}}', "open sesame"),
    ('{{\\"password\\":\\"{}\\"}}', "opensesame"),
    ("client_secret: {}", "hunter22"),
    ("A=1\\n{}", f"ghp_{RANDOM}"),
    ("aws_secret_access_key     = {}", RANDOM),
    ('db_password   = "{}"', "open sesame"),
    ('password := "{}"', "open sesame"),
    ("'password' => '{}'", "open sesame"),
    ('api_key: str = "{}"', "open sesame"),
    ("SECRET_KEY_BASE={}", "9f8e7d6c"),
    ("DB_PASSWORD={} make", "Xk9&f(j2;Lq8zz"),
    ("?user=me&password={}&x=1", "correcthorse"),
    ("password: `{}`", "SuperSecret"),
    ("**Password:** {}", "Sup3rS3cret"),
    ("curl -u admin:{} x", "1secret"),
    ("mysql -u root -p{} shop", "hunter"),
    ("sshpass -p '{}' ssh x", "hunter"),
    ("docker login -u me -p {}", "hunter"),
    ("{}. Then go on.", f"-----BEGIN PRIVATE KEY-----\\n{RANDOM}\\n{RANDOM}"),
    ("{}\ndone", f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----"),
]


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_a_secret_is_replaced_and_the_rest_is_kept(around, secret):
    assert safe(around.format(secret), 1000) == around.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "The token is refreshed every hour.",
        "max_tokens=128000, input_tokens: 1234567",
        "token = lexer.next_token2()",
        "password: str",
        "API_KEY=$API_KEY and TOKEN=${TOKEN}",
        "https://example.com:8080/a@b",
        "task-management-and-other-long-words-2",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "MAX_TOKENS=4096",
        "connect(password=password, token=self.token)",
        'TOKEN=os.environ["X"]',
        "mkdir -p build && mysql -P 3306 -p shop",
        "Your file must start with `-----BEGIN PRIVATE KEY-----`. Then do the next steps.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert safe(text, 1000) == text


@given(st.sampled_from([pair for pair in SECRETS if RANDOM in pair[1]]), st.integers(2, 160))
def test_no_cut_leaves_the_start_of_a_secret(pair, limit):
    assert RANDOM[:3] not in safe("Some words. " + pair[0].format(pair[1]), limit)


@given(st.text(), st.integers(1, 50))
def test_text_is_bounded_and_free_of_nuls_and_escapes(text, limit):
    result = safe(text + "\0\x1b[31m", limit)
    assert len(result) <= limit
    assert not {"\0", "\x1b"} & set(result)


def test_a_secret_reaches_neither_store_nor_page(machine):
    secret = SECRETS[0][1]
    session = machine.session()
    session.title(secret)
    session.prompt(secret)
    session.think(secret)
    session.result(session.call("TodoWrite", todos=[{"content": secret}]), secret)
    session.result(session.call("Write", file_path="a", content=secret), secret)
    session.result(session.call("Bash", command=f"echo {secret}"), secret)
    session.reply(secret)
    hub = machine.serve()
    run = hub.post(session.id)["session"]["result_run"]
    paths = ["/", f"/runs/{run}", *(f"/runs/{run}/steps/{step}" for step in range(1, 7))]
    for page in map(hub.get, paths):
        assert "[redacted]" in page
        assert RANDOM not in page
    for stored in machine.state.glob("*.sqlite*"):
        assert RANDOM.encode() not in stored.read_bytes()
