"""A private ClickHouse on loopback. The benchmarks use it too."""

import contextlib
import http.server
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{port}</http_port>
  <path>{folder}/data/</path>
  <tmp_path>{folder}/tmp/</tmp_path>
  <mark_cache_size>5368709120</mark_cache_size>
  <timezone>UTC</timezone>
  <users_config>config.xml</users_config>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile><quota>default</quota>
  </default></users>
</yandex>
"""
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sonde-tools"
DOWNLOAD_PAUSES = (0, 1, 10, 30, 60)  # the seconds before each attempt


def reserve_port():
    """A bound socket. While it is open, only a server that asks for its port can have it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def unpack_package(program):
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        fetch = ["apt-get", "-qq", "-o", "Acquire::Retries=3", "download", "clickhouse-server"]
        for pause in DOWNLOAD_PAUSES:
            time.sleep(pause)
            if not subprocess.run(fetch, cwd=folder, stdin=subprocess.DEVNULL).returncode:
                break
            subprocess.run(["apt-get", "-qq", "update"], stdin=subprocess.DEVNULL)
        else:
            raise RuntimeError("could not download clickhouse-server")
        subprocess.run(["dpkg-deb", "-x", *Path(folder).glob("*.deb"), folder], check=True)
        (Path(folder) / "usr/sbin/clickhouse-server").rename(program)


def find_clickhouse():
    """The server's program, or None.

    Installing Debian's clickhouse-server would start a system service, so only its library,
    clickhouse-common, is installed, and the program is unpacked into a cache.
    """
    if installed := shutil.which("clickhouse-server", path=f"{os.environ['PATH']}:/usr/sbin"):
        return installed
    if not any(Path("/usr/lib").glob("*/libclickhouse.so.*")):
        return None
    program = CACHE / "clickhouse-server"
    if not program.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unpack_package(program)
    return program


class ClickHouse:
    def __init__(self, program, folder):
        self._holder = reserve_port()
        port = self._holder.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.folder = folder
        folder.mkdir()
        (folder / "config.xml").write_text(CONFIG.format(folder=folder, port=port))
        self._command = [program, f"--config-file={folder}/config.xml"]
        self.start()

    def start(self):
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.sql("SELECT 1")
            except OSError:
                time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"ClickHouse did not start:\n{(self.folder / 'output').read_text()}")

    def sql(self, statement):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url, statement.encode(), timeout=180) as reply:
            return reply.read().decode()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self._holder.close()


class EmptyShard(http.server.ThreadingHTTPServer):
    """Answers as a ClickHouse that holds nothing. Use it in a `with`.

    `answers` has the rows for each statement that holds some words, or a function that gives them.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            statement = self.rfile.read(int(self.headers["Content-Length"])).decode("latin-1")
            self.server.statements.append(statement)
            found = (rows for words, rows in self.server.answers.items() if words in statement)
            rows = next(found, b"")
            rows = rows() if callable(rows) else rows
            with contextlib.suppress(ConnectionError):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(rows)

        def log_message(self, *_):
            pass

    request_queue_size = 64

    def __init__(self, answers=()):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statements = []
        self.answers = {"version()": bytes(8), "FROM state": bytes(40), "bytes_on_disk": bytes(24)}
        self.answers.update(answers)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()
