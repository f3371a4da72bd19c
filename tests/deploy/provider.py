"""A mock OpenID Connect provider, at which anyone is whoever they type."""

import base64
import json
import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key, self.claims_by_code = rsa.generate_private_key(65537, 2048), {}

    def id_token(self, code):
        claims = self.claims_by_code.pop(code) | {"iss": self.url, "exp": int(time.time()) + 3600}
        parts = ({"alg": "RS256", "kid": "only"}, claims)
        text = ".".join(encoded(json.dumps(part).encode()) for part in parts)
        signature = self.key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{text}.{encoded(signature)}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        if self.path == "/.well-known/openid-configuration":
            ends = {"authorization_endpoint": f"{url}/login", "token_endpoint": f"{url}/token"}
            self.answer({"issuer": url, "jwks_uri": f"{url}/keys", **ends})
        elif self.path == "/keys":
            modulus = encoded(self.server.key.public_key().public_numbers().n.to_bytes(256))
            self.answer({"keys": [{"kty": "RSA", "kid": "only", "n": modulus, "e": "AQAB"}]})
        else:
            self.answer('<form method="post"><input name="email"><button>Continue</button></form>')

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/token":
            token = self.server.id_token(form["code"])
            tokens = {"access_token": "unused", "token_type": "Bearer", "id_token": token}
            return self.answer(tokens | {"expires_in": 3600})
        asked, code = dict(parse_qsl(urlsplit(self.path).query)), secrets.token_hex()
        who = {"sub": form["email"], "email": form["email"], "email_verified": True}
        self.server.claims_by_code[code] = who | {"aud": asked["client_id"]}
        back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
        return self.answer("", 303, Location=back)

    def answer(self, body, status=200, **headers):
        is_page = isinstance(body, str)
        headers["Content-Type"] = "text/html" if is_page else "application/json"
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if is_page else json.dumps(body)).encode())

    def log_message(self, *_):
        pass
