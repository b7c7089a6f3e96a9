"""fire.py SOCKET TAG COUNT [STAMP]: fires numbered events, in the few bytes of msgpack that they need."""

import socket
import sys


def text(words: str) -> bytes:
    return b"\xd9" + bytes([len(words)]) + words.encode()


def main(path: str, tag: str, count: str, stamp: str = "") -> None:
    data = b"\x81" + text("_stamp") + text(stamp) if stamp else b"\x80"
    start = b"\x82" + text("head") + b"\x80" + text("body") + b"\xc4"
    bodies = (f"{tag}/{number}\n\n".encode() + data for number in range(int(count)))
    with socket.socket(socket.AF_UNIX) as bus:
        bus.connect(path)
        bus.sendall(b"".join(start + bytes([len(body)]) + body for body in bodies))
        # The master closes its end once it has read them all.
        bus.shutdown(socket.SHUT_WR)
        bus.recv(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
