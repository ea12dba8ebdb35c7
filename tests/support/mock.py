"""HTTP servers on loopback that answer as a test tells them to."""

import contextlib
import http.server
import re
import socket
import ssl
import threading
import unittest
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.s3 import SECRET, Minio, canonical_target, signature


@dataclass
class Request:
    method: str
    target: str  # as it was sent
    path: str
    query: dict[str, str]
    headers: dict[str, str]  # by lower-case name
    body: bytes
    client_port: int

    def credential(self) -> list[str]:
        """The key's id, the date, the region, the service and a constant; empty if unsigned."""
        found = re.search("Credential=([^,]+)", self.headers.get("authorization", ""))
        return found[1].split("/") if found else []

    def is_signed_with(self, secret: str) -> bool:
        """By AWS's rules, which ask for more than MinIO does."""
        found = re.search(
            r"SignedHeaders=([^,]+), ?Signature=(\w+)", self.headers.get("authorization", "")
        )
        if not found:
            return False
        signed = {name: self.headers.get(name, "") for name in found[1].split(";")}
        required = {"host", "x-amz-date", "x-amz-content-sha256"}
        required |= {name for name in self.headers if name.startswith("x-amz-")}
        scope = "/".join(self.credential()[1:])
        return (
            required <= signed.keys()
            and self.target == "?".join(filter(None, canonical_target(self.path, self.query)))
            and found[2] == signature(self.method, self.path, self.query, signed, secret, scope)
        )


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)  # by lower-case name
    cut_at: int | None = None  # hangs up after so many bytes of the body
    framed: bool = True  # False leaves out Content-Length, and hangs up at the end


def aws_error(status: int, code: str, message: str = "") -> Reply:
    return Reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


Responder = Callable[[Request], Reply | None]  # None hangs up without a word


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Mock"

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        request = Request(
            self.command,
            self.path,
            urllib.parse.unquote(path),
            dict(urllib.parse.parse_qsl(query, keep_blank_values=True)),
            {name.lower(): value for name, value in self.headers.items()},
            self.rfile.read(int(self.headers.get("content-length", 0))),
            self.client_address[1],
        )
        self.server.requests.append(request)
        reply = self.server.respond(request)
        self.close_connection = reply is None or reply.cut_at is not None or not reply.framed
        if reply is None:
            return
        self.send_response_only(reply.status)
        length = {"content-length": str(len(reply.body))} if reply.framed else {}
        for name, value in (length | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: reply.cut_at])

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # a client may hang up on what it does not need
            super().handle()


class Mock(http.server.ThreadingHTTPServer):
    """Answers by `respond`, which a test may replace, and keeps the `requests`."""

    request_queue_size = socket.SOMAXCONN

    def __init__(self, respond: Responder, key_and_certificate: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = respond
        self.requests: list[Request] = []
        self.url = f"{'https' if key_and_certificate else 'http'}://127.0.0.1:{self.server_port}"
        if key_and_certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(key_and_certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class Proxy(Mock):
    """Stands before MinIO, checks signatures strictly, and passes requests on."""

    def __init__(self, minio: Minio, key_and_certificate: Path | None = None) -> None:
        self.minio = minio
        self.page_size: int | None = None
        super().__init__(self.forward, key_and_certificate)

    def forward(self, request: Request, *, with_range: bool = True) -> Reply:
        if not request.is_signed_with(SECRET):
            return aws_error(403, "SignatureDoesNotMatch")
        query = dict(request.query)
        if self.page_size and "list-type" in query:
            query["max-keys"] = str(self.page_size)
        headers = {k: v for k, v in request.headers.items() if k == "range" and with_range}
        answer = self.minio.call(request.method, request.path, query, request.body, headers)
        kept = ["etag", "last-modified", "content-range"]
        kept += ["content-length"] if request.method == "HEAD" else []
        return Reply(
            answer.status, answer.body, {k: answer.headers[k] for k in kept if k in answer.headers}
        )

    def answer_next(self, *replies: Reply | None) -> None:
        """Gives these in turn, and then passes requests on again."""
        left = list(replies)
        self.respond = lambda request: left.pop(0) if left else self.forward(request)


class MinioTest(unittest.TestCase):
    """The tests of a class share one MinIO."""

    minio: Minio

    @classmethod
    def setUpClass(cls) -> None:
        cls.minio = Minio()
        cls.addClassCleanup(cls.minio.stop)

    def new_proxy(self, key_and_certificate: Path | None = None) -> Proxy:
        proxy = Proxy(self.minio, key_and_certificate)
        self.addCleanup(proxy.stop)
        return proxy
