"""A real MinIO on loopback, and a client for it that shares nothing with the program's own."""

import datetime
import hashlib
import hmac
import http.client
import os
import shutil
import socket
import subprocess
import tempfile
import unittest
import urllib.parse
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.service import Answer, eventually

KEY_ID = "tidemarktestkey"
SECRET = "tidemark/test+secret:0123"
KEYS = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}

# Nothing that is started from here may find a real account, or leave this machine by a proxy.
for _name in list(os.environ):
    if _name.upper().startswith(("AWS_", "MINIO_")) or _name.upper().endswith("_PROXY"):
        del os.environ[_name]


def aws_environment(endpoint: str) -> dict[str, str]:
    """Variables that point every AWS service at one loopback address, and hide ~/.aws."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": endpoint,
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{endpoint}/container",
        "AWS_CONFIG_FILE": "/nonexistent",
        "AWS_SHARED_CREDENTIALS_FILE": "/nonexistent",
    }


def canonical_target(path: str, query: Mapping[str, str]) -> tuple[str, str]:
    pairs = urllib.parse.urlencode(sorted(query.items()), quote_via=urllib.parse.quote)
    return urllib.parse.quote(path), pairs


def signature(
    method: str,
    path: str,
    query: Mapping[str, str],
    headers: Mapping[str, str],
    secret: str,
    scope: str,
) -> str:
    """Signature Version 4 over all of `headers`, whose names are in lower case."""
    names = sorted(headers)
    lines = [method, *canonical_target(path, query)]
    lines += [f"{name}:{headers[name].strip()}" for name in names]
    lines += ["", ";".join(names), headers["x-amz-content-sha256"]]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in [
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


class Minio:
    """Skips the test where there is no `minio` on the PATH."""

    def __init__(self) -> None:
        program = shutil.which("minio")
        if program is None:
            raise unittest.SkipTest("MinIO is not installed")
        self.home = Path(tempfile.mkdtemp(prefix="tidemark-minio-"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {"ROOT_USER": KEY_ID, "ROOT_PASSWORD": SECRET, "BROWSER": "off", "UPDATE": "off"}
        with (self.home / "log").open("w") as log:
            self.process = subprocess.Popen(
                [program, "server", "data", "--address", f"127.0.0.1:{self.port}", "--quiet"],
                cwd=self.home,
                env={"HOME": str(self.home), "PATH": os.environ["PATH"]}
                | {f"MINIO_{name}": value for name, value in settings.items()},
                stdout=log,
                stderr=log,
            )
        try:
            eventually(self._is_ready, "MinIO to start")
        except AssertionError:
            self.stop()
            raise

    def _is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise AssertionError(f"MinIO ended at once:\n{(self.home / 'log').read_text()}")
        try:
            return self.call("GET", "/").status == 200
        except OSError:
            return False

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.home)

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        now = datetime.datetime.now(datetime.UTC).strftime("%Y%m%dT%H%M%SZ")
        scope = f"{now[:8]}/us-east-1/s3/aws4_request"
        sent = {
            **(headers or {}),
            "host": f"127.0.0.1:{self.port}",
            "x-amz-date": now,
            "x-amz-content-sha256": hashlib.sha256(body).hexdigest(),
        }
        sent["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, SignedHeaders={';'.join(sorted(sent))},"
            f" Signature={signature(method, path, query or {}, sent, SECRET, scope)}"
        )
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            target = "?".join(filter(None, canonical_target(path, query or {})))
            connection.request(method, target, body, sent)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def put(self, location: str, content: bytes = b"") -> None:
        answer = self.call("PUT", location.removeprefix("s3:/"), body=content)
        if answer.status != 200:
            raise AssertionError(f"PUT {location}: {answer.status} {answer.body!r}")

    def get(self, location: str) -> Answer:
        return self.call("GET", location.removeprefix("s3:/"))

    def delete(self, location: str) -> None:
        self.call("DELETE", location.removeprefix("s3:/"))

    def put_all(self, root: str, objects: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda name: self.put(f"{root}/{name}", objects[name]), objects))

    def bucket(self, objects: Mapping[str, bytes] | None = None) -> str:
        """A new one, as s3://name."""
        root = f"s3://b{uuid.uuid4().hex}"
        self.put(root)
        self.put_all(root, objects or {})
        return root

    def upload(self, lake: Path) -> str:
        """The root of a copy of that directory."""
        root = f"{self.bucket()}/{lake.name}"
        files = (file for file in lake.rglob("*") if file.is_file())
        self.put_all(root, {str(file.relative_to(lake)): file.read_bytes() for file in files})
        return root
