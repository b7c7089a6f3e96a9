"""A TCP load balancer that gives each connection to the next master that answers.

balancer.py MASTER...
"""

import asyncio
import contextlib
import functools
import itertools
import sys
from collections.abc import Iterator

PORTS = (4505, 4506)
CONNECT_SECONDS = 1


async def relay(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(sink):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()


async def serve(
    masters: list[str], turns: Iterator[int], port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    first = next(turns) % len(masters)
    for master in masters[first:] + masters[:first]:
        try:
            far_reader, far_writer = await asyncio.wait_for(asyncio.open_connection(master, port), CONNECT_SECONDS)
        except OSError:
            continue
        print(f"{writer.get_extra_info('peername')[0]} -> {master}:{port}", flush=True)
        await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer))
        return
    writer.close()


async def main(masters: list[str]) -> None:
    # The ports start at different masters, so that a minion hears jobs from one and answers to another.
    for first, port in enumerate(PORTS):
        await asyncio.start_server(functools.partial(serve, masters, itertools.count(first), port), "0.0.0.0", port)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
