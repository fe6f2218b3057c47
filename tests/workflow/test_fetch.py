"""A download is read by what it holds, whatever its URL says."""

import gzip
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from zipfile import ZipFile

import pandas as pd
import pytest

from sturdyrules import InputError, read_table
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
OTHERS = {"/cut": CSV, "/page.csv": b"<!DOCTYPE html>\n<p>Sign in, please</p>"}
TOKEN = "?token=secret"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.removesuffix(TOKEN)
        body = (BODIES | OTHERS).get(path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body) + (path == "/cut")))
        if self.path.startswith("/encoded"):
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body)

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


@pytest.mark.parametrize(
    ("path", "cause"), [("/gone", "404"), ("/cut", "Incomplete"), ("/page.csv", "a web page")]
)
def test_a_bad_download_is_refused_without_showing_secrets(
    site, path, cause, tmp_path, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("sturdyrules.study.fetch.RETRIES", 0)
    with pytest.raises(InputError, match=cause) as refusal:
        fetch(site.replace("//", "//me:secret@") + path + TOKEN, tmp_path)
    assert "secret" not in str(refusal.value)


def test_a_study_of_a_url_records_no_password_or_token(site, fresh):
    fresh.environment["no_proxy"] = "127.0.0.1"
    url = site.replace("//", "//me:secret@") + "/get/41" + TOKEN
    fresh.configure(datasets={"doses": {"source": url}}, methods=["majority"], missing=[0])
    fresh.run(record := "results/run.json")
    assert f"{site}/get/41?...".encode() in fresh.read(record)
    assert b"secret" not in fresh.read(record)
