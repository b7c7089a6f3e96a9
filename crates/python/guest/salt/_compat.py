"""What Salt once carried copies of."""

import ipaddress

__all__ = ["ipaddress"]
