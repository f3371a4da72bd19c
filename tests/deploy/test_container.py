"""The Dockerfile, built and run with buildah, and the compose file as compose reads it."""

import json
import os
import re
import shutil
import ssl
import subprocess

import psutil
import pytest

from agentx_core.settings import VARIABLES
from tests.deploy.tools import COMPOSE, DEBIAN, DEPLOY, ROOT, self_signed
from tests.support.machine import PATIENCE_SECONDS, TOKEN, RunningHub
from tests.support.mesh import free_port

pytestmark = pytest.mark.deploy

UID = 4321
# The build must reach the package indexes in the way that this machine does.
INDEX_VARIABLES = ("PIP_INDEX_URL", "NPM_CONFIG_REGISTRY")
TRUSTED = "/etc/ssl/certs/ca-certificates.crt"


class Image:
    def __init__(self, folder):
        self.command = ["buildah", "--storage-driver", "vfs"]
        self.command += ["--root", str(folder / "root"), "--runroot", str(folder / "run")]

    def build(self):
        base = self.buildah("from", "scratch")
        self.buildah("add", base, DEBIAN, "/")
        self.buildah("copy", base, ssl.get_default_verify_paths().cafile or TRUSTED, TRUSTED)
        env = {"PATH": "/usr/bin:/bin", "PIP_CERT": TRUSTED, "NODE_EXTRA_CA_CERTS": TRUSTED}
        env |= {name: os.environ[name] for name in INDEX_VARIABLES if name in os.environ}
        self.buildah("config", *(f"--env={name}={value}" for name, value in env.items()), base)
        self.buildah("commit", "--rm", base, "base")
        # The OCI format has no health check.
        how = ("--isolation=chroot", "--pull-never", "--format=docker", "--build-arg=BASE=base")
        self.buildah("build", *how, "--file", DEPLOY / "Dockerfile", "--tag", "agentx", ROOT)
        described = json.loads(self.buildah("inspect", "--type=image", "agentx"))
        self.config = described["Docker"]["config"]
        self.container = self.buildah("from", "--pull-never", "agentx")
        # Or buildah mounts a volume of its own over the one that a test gives.
        self.buildah("config", "--volume=/data-", self.container)

    def buildah(self, *arguments):
        done = subprocess.run([*self.command, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()


class Container:
    """It shares this machine's network, so it listens on loopback alone."""

    def __init__(self, image, host):
        self.image, self.host, self.volume = image, host, host.home / "data"
        self.process = None
        self.volume.mkdir()
        self.volume.chmod(0o1777)
        self.ingest = f"127.0.0.1:{(ingest := free_port())}"
        self.env = {"AGENTX_HOST": "127.0.0.1", "AGENTX_PORT": free_port()}
        self.env |= {"AGENTX_INGEST_HOST": "127.0.0.1", "AGENTX_INGEST_PORT": ingest}
        self.env["AGENTX_TOKEN"] = TOKEN

    def start(self):
        command = self._inside(*self.image.config["Cmd"], "--ingest-host", "127.0.0.1")
        self.process = process = self.host.spawn(*command, stdout=subprocess.PIPE, text=True)
        for line in process.stdout:
            if found := re.search(r"fingerprint is (\w+)", line):
                self.fingerprint = found[1]
            if found := re.match(r"(https?://([^/]+))\S*/login\S+", line):
                return RunningHub(process, found[1], found[2], link=found[0])
        raise AssertionError("The container did not start.")

    def stop(self):
        """As an engine would: the signal goes to the command, not to buildah around it."""
        if self.process is None or self.process.poll() is not None:
            return
        inside = psutil.Process(self.process.pid).children(recursive=True)
        next(each for each in inside if not each.children()).terminate()
        assert self.process.wait(PATIENCE_SECONDS) == 0

    def run(self, *command):
        return subprocess.run(self._inside(*command), capture_output=True, text=True, timeout=60)

    def is_healthy(self):
        kind, *command = self.image.config["Healthcheck"]["Test"]
        assert kind == "CMD"
        return self.run(*command).returncode == 0

    def _inside(self, *command):
        how = ["--isolation=chroot", f"--user={UID}:{UID}", f"--volume={self.volume}:/data"]
        how += [f"--env={name}={value}" for name, value in self.env.items()]
        return [*self.image.command, "run", *how, self.image.container, "--", *command]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    try:
        image = Image(folder)
        image.build()
        yield image
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def container(image, new_machine):
    container = Container(image, new_machine())
    yield container
    container.stop()


def test_the_image_is_a_hub_that_any_user_can_give_one_volume(image):
    assert image.config["User"] == "10001:10001"
    assert list(image.config["Volumes"]) == ["/data"]
    assert "AGENTX_HOST=0.0.0.0" in image.config["Env"]
    as_anyone = ("run", "--isolation=chroot", f"--user={UID}:{UID}", image.container)
    assert image.buildah(*as_anyone, "stat", "--format=%a", "/data").endswith("777")


def test_a_machine_reports_with_a_pasted_key_and_the_volume_keeps_it(container, new_machine):
    laptop = new_machine()
    laptop.answered()
    pasted = dict(
        line.split("=", 1) for line in laptop.run("mesh", "key", "laptop").stdout.splitlines()
    )
    container.env["AGENTX_MACHINES"] = pasted["AGENTX_MACHINES"]
    assert not container.is_healthy()
    hub = container.start()
    assert container.is_healthy()

    laptop.env["AGENTX_REPORT_KEY"] = pasted["AGENTX_REPORT_KEY"]
    laptop.launch("report", "--to", container.ingest, "--fingerprint", container.fingerprint)
    hub.until("/api/cost?range=all", lambda cost: cost["total"]["requests"] == 1)
    assert [line["name"] for line in hub.get("/api/machines")["machines"]] == ["laptop"]
    assert "/login?code=" in container.run("agentx", "open", "--no-open").stdout
    home = (container.volume / "hub").stat()
    assert (home.st_uid, home.st_mode & 0o777) == (UID, 0o700)

    container.stop()
    assert not container.is_healthy()
    hub = container.start()
    laptop.answered()
    hub.until("/api/cost?range=all", lambda cost: cost["total"]["requests"] == 2)


def test_the_health_check_follows_tls_and_a_sub_path(container):
    tls = {"AGENTX_TLS_CERT": "/data/cert.pem", "AGENTX_TLS_KEY": "/data/key.pem"}
    container.env |= tls | {"AGENTX_BASE_PATH": "/agentx"}
    self_signed(container.volume)
    (container.volume / "key.pem").chmod(0o644)
    hub = container.start()
    assert hub.url.startswith("https://")
    assert container.is_healthy()


def test_compose_passes_a_pasted_key_on_unchanged(machine):
    pasted = machine.run("mesh", "key", "laptop").stdout.splitlines()[1]

    def hub_with(*lines):
        (machine.home / ".env").write_text("\n".join(lines))
        files = ("--file", DEPLOY / "compose.yaml", "--env-file", machine.home / ".env")
        command = [COMPOSE, *files, "config", "--format", "json"]
        env = {"HOME": str(machine.home)}
        return json.loads(subprocess.check_output(command, env=env))["services"]["hub"]

    hub = hub_with(pasted)
    assert f"AGENTX_MACHINES={hub['environment'].pop('AGENTX_MACHINES')}" == pasted
    assert hub["environment"].keys() <= VARIABLES.keys()
    assert (ROOT / hub["build"]["context"] / hub["build"]["dockerfile"]).exists()
    assert [(each["type"], each["target"]) for each in hub["volumes"]] == [("volume", "/data")]

    hub = hub_with("AGENTX_DATA=/volume1/agentx", "PUID=1026", "PGID=100")
    assert (hub["user"], hub["volumes"][0]["type"]) == ("1026:100", "bind")
