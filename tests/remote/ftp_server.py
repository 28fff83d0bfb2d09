"""Serves FOLDER/files to the user `me`: ftp_server.py FOLDER PORT PASSWORD ftp|ftps."""

import logging
import os
import sys

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.servers import FTPServer


def size(_: AbstractedFS, path: str) -> int:
    """A file named cut.csv seems to lose its end on the way."""
    return os.path.getsize(path) + (10 if path.endswith("cut.csv") else 0)


def main(folder: str, port: str, password: str, scheme: str) -> None:
    logging.basicConfig(level=logging.CRITICAL)
    handler = TLS_FTPHandler if scheme == "ftps" else FTPHandler
    handler.certfile = os.path.join(folder, "identity.pem")
    handler.tls_control_required = handler.tls_data_required = True
    handler.auth_failed_timeout = 0
    handler.authorizer = DummyAuthorizer()
    handler.authorizer.add_user("me", password, os.path.join(folder, "files"))
    AbstractedFS.getsize = size
    FTPServer(("127.0.0.1", int(port)), handler).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
