"""Write and read files in a folder, and print the milliseconds of each task as JSON. It also runs in a sandbox."""

import json
import os
import sys
import time
from pathlib import Path


def main(folder):
    small, large, times = [folder / str(number) for number in range(5000)], folder / "large", {}
    content = os.urandom(20_000)

    def write_large():
        with large.open("wb", buffering=0) as file:
            for _ in range(200):
                file.write(megabyte)

    def read_large():
        with large.open("rb", buffering=0) as file:
            while file.readinto(megabyte):
                pass

    megabyte = bytearray(content * 50)
    for name, task in {
        "write 5,000 files of 20 kB": lambda: sum(file.write_bytes(content) for file in small),
        "read them": lambda: sum(len(file.read_bytes()) for file in small),
        "write a file of 200 MB": write_large,
        "read it": read_large,
    }.items():
        started = time.perf_counter()
        task()
        times[name] = (time.perf_counter() - started) * 1000
    for file in (*small, large):
        os.truncate(file, 0)
    print(json.dumps(times))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
