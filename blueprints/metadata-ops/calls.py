#!/usr/bin/env python3
"""Repeats one system call for the step's duration, and reports the count twice a second."""
import itertools
import json
import mmap
import os
import sys
import tempfile
import time

# Spreading names over folders keeps each below the link limits of older filesystems.
FOLDERS = 256


def new_names():
    for folder in range(FOLDERS):
        os.mkdir(str(folder))
    return (f"{n % FOLDERS}/{n}" for n in itertools.count())


def create():
    names = new_names()
    return lambda: os.close(os.open(next(names), os.O_CREAT | os.O_EXCL | os.O_WRONLY))


def mkdir():
    names = new_names()
    return lambda: os.mkdir(next(names))


def mkdir_existing():
    os.mkdir("there")

    def call():
        try:
            os.mkdir("there")
        except FileExistsError:
            pass

    return call


def clean_page():
    with open("mapped", "w+b", buffering=0) as file:
        file.write(os.urandom(mmap.PAGESIZE))
        os.fsync(file.fileno())
        return mmap.mmap(file.fileno(), 0)


def msync_clean():
    return clean_page().flush


def msync_dirty():
    page = clean_page()

    def call():
        page[0] ^= 1
        page.flush()

    return call


OPERATIONS = {f.__name__.replace("_", "-"): f for f in (create, mkdir, mkdir_existing, msync_clean, msync_dirty)}


def main():
    name = os.environ["operation"]
    if name not in OPERATIONS:
        sys.exit(f"There is no operation {name}. Choose from: {', '.join(OPERATIONS)}.")
    os.chdir(tempfile.mkdtemp(dir=os.environ["data"]))
    call = OPERATIONS[name]()
    now = time.monotonic()
    end = now + int(os.environ["HCILAB_DURATION"])
    while now < end:
        began, ops = now, 0
        until = min(began + 0.5, end)
        while now < until:
            call()
            ops += 1
            now = time.monotonic()
        seconds = now - began
        print(json.dumps({"job": name, "ops": ops, "seconds": seconds, "latency_ms": 1000 * seconds / ops}), flush=True)
    # Leaves no write-back for the next step to meet.
    os.sync()


main()
