"""A local server that answers as Reddit's API does."""

import base64
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

CREDENTIALS = {"reddit_client_id": "app", "reddit_client_secret": "s3cret", "reddit_user_agent": "valuescope tests"}


def listing(things, after=None):
    children = [{"kind": thing["name"][:2], "data": thing} for thing in things]
    return {"kind": "Listing", "data": {"modhash": "", "children": children, "after": after, "before": None}}


class Reddit:
    def __init__(self, subreddits=("Kites",)):
        self.status = {name.lower(): 200 for name in subreddits}  # any other name is misspelt
        self.listed, self.things, self.requests = [], {}, []
        self.faults = []  # statuses for the next requests; None drops the connection
        self.delete_cursors = False
        self.limit_headers = {}

    def comment(self, subreddit, created, body="That kite flew well.", votes=3):
        id_, post = f"c{len(self.things)}", f"t3_{subreddit.lower()[:3]}{int(created) // 7200}"
        posted = float(int(created) // 7200 * 7200)
        self.things.setdefault(post, {"name": post, "id": post[3:], "title": "Wind today", "created_utc": posted})
        comment = {"name": f"t1_{id_}", "id": id_, "subreddit": subreddit, "author": "some_flyer", "body": body}
        comment |= {"score": votes, "created_utc": float(int(created)), "link_id": post, "parent_id": post}
        self.things[comment["name"]] = comment = comment | {"link_title": "Wind today"}
        self.listed.append(comment)
        return comment

    def answer(self, path, query):
        self.requests.append((path, time.monotonic()))
        if self.faults:
            return self.faults.pop(0), {}
        if path.startswith("/api/info"):
            names = query["id"].split(",")
            assert len(names) <= 100
            return 200, listing([self.things[name] for name in names if name in self.things])
        names = path.split("/")[2].lower().split("+")
        if len(names) == 1 and self.status.get(names[0]) != 200:
            return self.status.get(names[0], 302), {}
        names = {name for name in names if self.status.get(name) == 200}
        comments = [c for c in reversed(self.listed) if c["subreddit"].lower() in names][:1000]
        places = {comment["name"]: place + 1 for place, comment in enumerate(comments)}
        start = places.get(query["after"], len(comments)) if "after" in query else 0
        page = comments[start : start + 100]
        more = start + 100 < len(comments)
        if more and self.delete_cursors:
            self.listed.remove(page[-1])
        return 200, listing([comment | {"score": 1} for comment in page], page[-1]["name"] if more else None)

    @contextmanager
    def serving(self):
        """Yields the settings that point valuescope here."""
        reddit = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                known = base64.b64decode(self.headers["Authorization"].split()[1]) == b"app:s3cret"
                token = {"access_token": "t0ken", "expires_in": 86400, "scope": "*", "token_type": "bearer"}
                self.reply(*((200, token) if known else (401, {"error": 401})))

            def do_GET(self):
                url = urlsplit(self.path)
                status, body = reddit.answer(url.path, dict(parse_qsl(url.query)))
                if status:
                    self.reply(status, body)

            def reply(self, status, body):
                body = json.dumps(body).encode()
                self.send_response(status)
                headers = {"Content-Type": "application/json; charset=UTF-8", "Content-Length": len(body)}
                headers |= {302: {"Location": "/subreddits/search.json"}, 429: {"Retry-After": 90}}.get(status, {})
                for name, value in (headers | reddit.limit_headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            quick = {"reddit_requests_per_minute": 60_000, "reddit_poll_seconds": 0.01}
            try:
                yield CREDENTIALS | quick | {"reddit_url": f"http://127.0.0.1:{server.server_port}"}
            finally:
                server.shutdown()
