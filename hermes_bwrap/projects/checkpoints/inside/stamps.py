"""What shows whether a path has changed. Stamps are packed by folder, so an unchanged folder costs one comparison."""

import marshal

# The mode, or why it is left out; then the size, the two times and the inode.
Stamp = tuple[int | str, int, int, int, int]
Stamps = dict[str, Stamp]  # by path
Packed = tuple[int, bytes]  # the size of some files, and their stamps
Listing = dict[str, Packed]  # by folder: the stamps of itself and of all in it that is not entered
_STABLE_VERSION = 2  # later ones write equal values in different ways


def left_out(reason: str) -> Stamp:
    return reason, 0, 0, 0, 0


def packed(stamps: Stamps) -> Packed:
    return sum([stamp[1] for stamp in stamps.values()]), marshal.dumps(stamps, _STABLE_VERSION)


def unpacked(each: Packed) -> Stamps:
    stamps: Stamps = marshal.loads(each[1])
    return stamps


def unlike(listing: Listing, other: Listing) -> Stamps:
    """Return the stamps of each folder that `other` lacks or has differently."""
    stamps: Stamps = {}
    for folder, each in listing.items():
        if other.get(folder) != each:
            stamps |= unpacked(each)
    return stamps
