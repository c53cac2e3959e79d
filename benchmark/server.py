"""A judge that passes everything, and a scripted model for the real Claude Code, on one loopback port."""

from __future__ import annotations

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

PASSING = {
    "Fully completed",
    "Correct",
    "Fully followed",
    "Fully supported",
    "Clear and complete",
    "Efficient",
}
CALLS: list[tuple[str, Json]] = [
    ("Skill", {"skill": "greeter"}),
    ("Bash", {"command": "echo 'Hello, and welcome!' > output/greeting.txt"}),
]


def answer(question: Json) -> Json:
    """An answer in the Decisions format, which both tools speak, with a probability for every option."""
    if question["type"] == "predicate":
        return {"name": question["name"], "type": "predicate", "probability": 0.99}
    options = [choice["value"] for choice in question["choices"]]
    chosen = next(option for option in options if option in PASSING)
    rest = 0.03 / (len(options) - 1)
    odds = [{"value": option, "probability": 0.97 if option == chosen else rest} for option in options]
    return {
        "name": question["name"],
        "type": "choice",
        "choice": chosen,
        "confidence": 0.94,
        "probabilities": odds,
    }


def turn(request: str) -> str:
    """The model's next message as server-sent events: each of CALLS, and then a reply."""
    done = request.count('"type":"tool_result"')
    if done < len(CALLS):
        name, arguments = CALLS[done]
        block = {"type": "tool_use", "id": f"toolu_{done}", "name": name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": "I wrote output/greeting.txt."}, "end_turn"
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{done}", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    events: list[Json] = [
        {"type": "message_start", "message": {"type": "message", **message}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # One item for each request to the judge, since appending needs no lock.
        self.judged: list[None] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path.endswith("/decisions"):
            self.server.judged.append(None)
            answers = [answer(question) for question in json.loads(request)["questions"]]
            usage = {"input_tokens": 900, "output_tokens": 0}
            self.reply("application/json", json.dumps({"model": "mock", "answers": answers, "usage": usage}))
        else:
            self.reply("text/event-stream", turn(request))

    def reply(self, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        pass
