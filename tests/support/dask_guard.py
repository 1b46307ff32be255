"""The `sitecustomize` of a test cluster's processes: any address but 127.0.0.1 is refused.

Without an explicit host, Dask finds its own from the route to a public address.
"""

import sys
from pathlib import Path


def refuse_other_addresses(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        address = arguments[1]
        if isinstance(address, tuple) and address[0] != "127.0.0.1":
            with Path(__file__).with_name("refused").open("a") as refused:
                print(sys.argv, event, address, file=refused)
            raise PermissionError(f"{address} is not on loopback")


sys.addaudithook(refuse_other_addresses)
