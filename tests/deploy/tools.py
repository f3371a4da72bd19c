"""The real tools, where `scripts/test --deploy` puts them."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
NGINX = ROOT / ".clients/nginx/usr/sbin/nginx"
OAUTH2_PROXY = ROOT / ".clients/conda/bin/oauth2-proxy"
COMPOSE = ROOT / ".clients/conda/bin/docker-compose"
DEBIAN = ROOT / ".clients/debian.tar"

# Each of these means something in a unit, in XML or in a Windows task.
AWKWARD = """my files %h %PATH% $HOME ${X} $(Arg0) "a" it's <b> & \\n é"""


def self_signed(folder):
    """Writes cert.pem and key.pem."""
    key = ("-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem")
    command = ("openssl", "req", "-x509", *key, "-subj", "/CN=hub.localhost", "-out", "cert.pem")
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
