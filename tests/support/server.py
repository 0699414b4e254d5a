"""A folder of channels and indexes served on loopback, as a company's mirror serves them: only to those who log in."""

import base64
import contextlib
import functools
import http.server
import socket
import threading

USER, PASSWORD, TOKEN = "alice", "s3cret-Pa55word", "tk-0a1b2c3d-s3cret"
SECRETS = (PASSWORD, TOKEN)
_AUTHORIZATIONS = [
    "Basic " + base64.b64encode(login.encode()).decode() for login in (f"{USER}:{PASSWORD}", f"{TOKEN}:")
]

_AUTHORIZATIONS.append(f"Bearer {TOKEN}")


class _Handler(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        has_token = self.path.startswith(f"/t/{TOKEN}/")
        if has_token or self.headers.get("Authorization") in _AUTHORIZATIONS:
            self.path = self.path.removeprefix(f"/t/{TOKEN}")
            return super().send_head()
        self.server.turned_away.append(self.path)
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="mirror"')
        self.send_header("Content-Length", "0")
        self.end_headers()
        return None

    def log_message(self, *arguments):
        pass


class Mirror(http.server.ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        self.turned_away = []  # the paths that were asked for without a right login

    def url(self, login=""):
        """`login` is "password", "token" (in the path, as anaconda.org has it), "token-as-user", or "" for none."""
        user = {"password": f"{USER}:{PASSWORD}@", "token-as-user": f"{TOKEN}@"}.get(login, "")
        path = f"/t/{TOKEN}" if login == "token" else ""
        return f"http://{user}127.0.0.1:{self.server_port}{path}"


@contextlib.contextmanager
def mirror_of(folder):
    with Mirror(folder) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.shutdown()


@contextlib.contextmanager
def closed_port():
    """The URL of a loopback port that refuses connections. It stays bound, so that nothing else can take it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"
