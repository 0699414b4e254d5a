"""What is learnt about a wheel without installing it."""

import functools
import http.server
import threading

from conda_gpu_env.installers.wheels import download_size


def test_a_size_is_asked_of_the_index(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "a.whl").write_bytes(bytes(1234))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sizes = [download_size(f"http://127.0.0.1:{server.server_port}/{name}.whl") for name in "ab"]
        server.shutdown()
    assert sizes == [1234, None]
