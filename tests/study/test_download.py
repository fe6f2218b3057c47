import codecs
import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from zipfile import ZipFile

import pytest

from sturdyrules import InputError
from sturdyrules.study.stages import download
from sturdyrules.study.storage import read_examples

ROWS = b"".join(b"%d.5,%s\n" % (i % 7, [b"yes", b"no"][i % 2]) for i in range(20))
TABLE = b"dose,outcome\n" + ROWS


def zipped():
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name in ("a.data", "more/b.data", "README"):
            archive.writestr(name, ROWS)
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        name = self.path.strip("/").partition("?")[0]
        if name == "absent.csv" or (name == "flaky.csv" and len(self.server.requests) == 1):
            self.send_error(404 if name == "absent.csv" else 503)
            return
        body = {"parts.zip": zipped(), "short.zip": zipped()[:-30]}.get(name, TABLE)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-8] if name == "cut.csv" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)  # the wait between retries
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests = []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def fetch(*names, **options):
        source = [f"http://127.0.0.1:{server.server_port}/{name}" for name in names]
        table = tmp_path / "table.arrow"
        download.run(table, tmp_path / "about.json", source=source, **options)
        return read_examples(table)

    yield fetch
    server.shutdown()
    server.server_close()


def test_a_url_with_its_checksum(fetch):
    rows = fetch("table.csv?download=1", sha256=[hashlib.sha256(TABLE).hexdigest()])
    assert (len(rows), rows.schema.names, rows.target.classes) == (20, ["dose"], ("no", "yes"))


def test_a_failed_request_is_tried_again(fetch):
    assert len(fetch("flaky.csv")) == 20


def test_headerless_members_of_a_zip_are_joined(fetch):
    rows = fetch("parts.zip", members=["a.data", "more/b.data"], columns=["x", "y"], target="y")
    assert (len(rows), rows.schema.names) == (40, ["x"])


def test_parts_share_one_header(fetch):
    assert len(fetch("first.csv", "second.csv")) == 40


def test_a_byte_order_mark_does_not_make_another_header(tmp_path):
    (marked := tmp_path / "marked.csv").write_bytes(codecs.BOM_UTF8 + TABLE)
    (plain := tmp_path / "plain.csv").write_bytes(TABLE)
    assert len(download.load([str(plain), str(marked)])[0]) == 40


def test_a_zip_of_one_table_needs_no_members_whatever_clutter_it_holds(tmp_path):
    with ZipFile(path := tmp_path / "table.zip", "w") as archive:
        for name in ("README.txt", "table.csv", "__MACOSX/._table.csv"):
            archive.writestr(name, TABLE)
    assert len(download.load([str(path)])[0]) == 20


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("table.csv", {"sha256": ["0" * 64]}, "cut or altered"),
        ("cut.csv", {}, "could not download"),
        ("absent.csv", {}, "404"),
        ("short.zip", {"members": ["a.data"]}, "is cut"),
        ("parts.zip", {"members": ["a.dat"]}, 'Did you mean "a.data"'),
        ("parts.zip", {}, 'needs "members"'),
    ],
)
def test_a_bad_download_is_named_and_leaves_nothing(fetch, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        fetch(name, **options)
    assert not list(tmp_path.iterdir())
