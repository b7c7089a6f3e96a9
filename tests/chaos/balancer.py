"""A TCP load balancer that gives each connection to the next healthy master, or to any if none is.

It ends the connections of a master that it cannot reach.

balancer.py MASTER...
"""

import asyncio
import contextlib
import functools
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

PORTS = (4505, 4506)
HEALTH_PORT = 9464
CONNECT_SECONDS = 1
CHECK_SECONDS = 3
CHECK_PAUSE = 0.5


@dataclass
class Backend:
    address: str
    is_healthy: bool = False
    clients: set[asyncio.StreamWriter] = field(default_factory=set)

    async def watch(self) -> None:
        while True:
            self.is_healthy = await self.check()
            await asyncio.sleep(CHECK_PAUSE)

    async def check(self) -> bool:
        try:
            reader, writer = await asyncio.wait_for(asyncio.open_connection(self.address, HEALTH_PORT), CHECK_SECONDS)
        except OSError:
            for client in self.clients:
                client.close()
            return False
        with contextlib.suppress(OSError), contextlib.closing(writer):
            writer.write(b"GET /health HTTP/1.0\r\n\r\n")
            return b" 200 " in await asyncio.wait_for(reader.readline(), CHECK_SECONDS)
        return False


async def relay(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(sink):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()


async def serve(
    masters: list[Backend], turns: Iterator[int], port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    first = next(turns) % len(masters)
    for master in sorted(masters[first:] + masters[:first], key=lambda master: not master.is_healthy):
        try:
            connecting = asyncio.open_connection(master.address, port)
            far_reader, far_writer = await asyncio.wait_for(connecting, CONNECT_SECONDS)
        except OSError:
            continue
        print(f"{writer.get_extra_info('peername')[0]} -> {master.address}:{port}", flush=True)
        master.clients.add(writer)
        await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer))
        master.clients.remove(writer)
        return
    writer.close()


async def main(masters: list[Backend]) -> None:
    # The ports start at different masters, so that a minion hears jobs from one and answers to another.
    for first, port in enumerate(PORTS):
        await asyncio.start_server(functools.partial(serve, masters, itertools.count(first), port), "0.0.0.0", port)
    await asyncio.gather(*(master.watch() for master in masters))


if __name__ == "__main__":
    asyncio.run(main([Backend(address) for address in sys.argv[1:]]))
