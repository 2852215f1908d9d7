"""The review server, for tests."""

import threading
from contextlib import contextmanager

from fastapi.testclient import TestClient

from socialsig.report.server import Server, application
from socialsig.report.session import Review

PORT = 8123


@contextmanager
def serving(folder, **options):
    """A real server in a thread. It gives the address, with the token."""
    server = Server(Review(folder, **options))
    thread = threading.Thread(target=server.serve_until_stopped, daemon=True)
    thread.start()
    try:
        yield server.address
    finally:
        server.should_exit = True
        thread.join()


def client(folder, result="", **options):
    """A client that sends the token and needs no socket. In a `with` block, the server's end is run too."""
    review = Review(folder, **options)
    made = TestClient(application(review, PORT), base_url=f"http://127.0.0.1:{PORT}")
    made.params = {"token": review.token} | ({"result": result} if result else {})
    made.review = review
    return made
