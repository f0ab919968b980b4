"""h11's connection, with two of its patterns made to take linear time. They accept the same lines as before.

As they come, each takes ten seconds or more to refuse a line of 64 KiB of spaces, and no other thread runs meanwhile.
"""

import re

from h11 import Connection, _readers

__all__ = ["Connection"]

_readers.header_field_re = re.compile(_readers.header_field_re.pattern.replace(rb":[ \t]*(", rb":[ \t]*+("))
_readers.chunk_header_re = re.compile(rb"(?=[^\n]*+\n\Z)" + _readers.chunk_header_re.pattern)
