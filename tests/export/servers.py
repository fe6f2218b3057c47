"""Throwaway PostgreSQL and MariaDB servers, reachable only by a socket in a temporary folder."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pymysql
import pytest


@contextmanager
def postgres():
    """Start a server and yield a connection to it."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    initdb, server = (_program(name, folders) for name in ("initdb", "postgres"))
    with _private_folder() as (folder, user):
        options = ["--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        _run([initdb, *options, folder / "data"], folder, user)
        command = [server, "-D", folder / "data", "-k", folder, "-F", "-c", "listen_addresses="]

        def connect():
            return psycopg.connect(
                host=str(folder), user="test", dbname="postgres", autocommit=True
            )

        with _serving(command, folder, user, connect) as connection:
            yield connection


@contextmanager
def mariadb():
    """Start a server and yield a connection to it."""
    server = _program("mariadbd", [Path("/usr/sbin")])
    with _private_folder() as (folder, user):
        # Without its grant tables the server runs from an empty folder, and starts in a second.
        command = [
            *(server, "--no-defaults", f"--datadir={folder}", f"--socket={folder}/socket"),
            *("--skip-networking", "--skip-grant-tables", "--character-set-server=utf8mb4"),
            *("--skip-innodb", "--default-storage-engine=MyISAM"),
        ]

        def connect():
            return pymysql.connect(unix_socket=f"{folder}/socket", autocommit=True)

        with _serving(command, folder, user, connect) as connection:
            connection.cursor().execute("CREATE DATABASE main")
            connection.select_db("main")
            yield connection


def _program(name, folders):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@contextmanager
def _private_folder():
    """Yield a folder and the user to run as. Neither server will run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    # Not under pytest's own folder: only its owner may enter that, and a socket's path is short.
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder), user


def _run(command, folder, user):
    done = subprocess.run(command, cwd=folder, user=user, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@contextmanager
def _serving(command, folder, user, connect):
    log = folder / "server.log"
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=folder, user=user, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 60
        while True:
            try:
                connection = connect()
                break
            except (psycopg.OperationalError, pymysql.OperationalError):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
        with connection:
            yield connection
    finally:
        server.send_signal(signal.SIGQUIT)  # both stop at once, whoever is still connected
        server.wait()
