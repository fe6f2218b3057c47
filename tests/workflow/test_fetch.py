"""A download is read by what it holds, whatever its URL says."""

import gzip
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from zipfile import ZipFile

import pandas as pd
import pytest

from sturdyrules import read_table
from sturdyrules.study.fetch import fetch

FRAME = pd.DataFrame({"dose": [i % 7 + 0.5 for i in range(20)], "outcome": ["yes", "no"] * 10})
CSV = FRAME.to_csv(index=False).encode()
ARFF = b"% a note\n@RELATION r\n@attribute dose real\n@attribute outcome {yes,no}\n@data\n"


def saved(write):
    write(content := io.BytesIO())
    return content.getvalue()


def write_zip(file):
    with ZipFile(file, "w") as archive:
        archive.writestr("table.csv", CSV)


BODIES = {
    "/": CSV,
    "/get/41": CSV,
    "/get/packed": gzip.compress(CSV),
    "/table.csv.gz": gzip.compress(CSV),
    "/encoded.csv.gz": gzip.compress(CSV),
    "/get/arff": ARFF + CSV.partition(b"\n")[2],
    "/get/parquet": saved(FRAME.to_parquet),
    "/export.php?as=excel": saved(lambda file: FRAME.to_excel(file, index=False)),
    "/get/zip": saved(write_zip),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(BODIES[self.path])))
        if self.path.startswith("/encoded"):
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(BODIES[self.path])

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("path", BODIES)
def test_a_download_gives_the_same_table_in_any_form(site, path, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    table = read_table(fetch(site + path, tmp_path / "new"))
    assert table["dose"].tolist() == FRAME["dose"].tolist()
    assert table["outcome"].tolist() == FRAME["outcome"].tolist()
