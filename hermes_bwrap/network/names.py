"""The made-up addresses by which a sandbox knows hosts. No name is looked up until a connection to it is allowed."""

from ipaddress import IPv4Network

# They must look public, or programs that guard against private addresses, as an agent's URL tools do, refuse them.
# This part of the US Department of Defense's range has no public servers, and no packet for it leaves the sandbox.
ADDRESSES = IPv4Network("28.255.0.0/16")
MOST_NAMES = 8192


class NameTable:
    """Gives each name an address. Past the limit the least recently used name goes, and its address is reused last."""

    def __init__(self) -> None:
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._count = 0

    def address_for(self, name: str) -> str:
        address = self._addresses.pop(name, None) or self._free_address()
        self._addresses[name], self._names[address] = address, name
        if len(self._addresses) > MOST_NAMES:
            del self._names[self._addresses.pop(next(iter(self._addresses)))]
        return address

    def name_at(self, address: str) -> str:
        """Return the name, or the address itself if it is no made-up one."""
        return self._names.get(address, address)

    def _free_address(self) -> str:
        while True:
            self._count = self._count % (ADDRESSES.num_addresses - 2) + 1
            if (address := str(ADDRESSES[self._count])) not in self._names:
                return address
