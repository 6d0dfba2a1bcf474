"""Runs the base's own cloud-init, without loading what a boot from a local datasource never uses."""

import gc
import importlib
import logging
import os
import sys
import types


class Deferred(types.ModuleType):
    """Stands for a part of `requests` until something is fetched from a URL."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        if isinstance(sys.modules["requests"], Deferred):
            del sys.modules["requests"]
        return getattr(importlib.import_module(self.__name__), name)


# The process is short-lived, and most of what it makes is code.
gc.disable()

# cloud-init does without this, and then gives no warnings about the user-data's schema.
sys.modules["jsonschema"] = None

requests = sys.modules["requests"] = Deferred("requests")
requests.exceptions = Deferred("requests.exceptions")
requests.Response = object  # named in an annotation

import yaml

# Each stage parses the whole configuration again, more than once.
if yaml.__with_libyaml__:
    yaml.safe_load = lambda text: yaml.load(text, yaml.CSafeLoader)

from cloudinit.cmd.main import main

status = main(["cloud-init", "--all-stages"])

# Taking the interpreter apart would compete with the agent's start.
logging.shutdown()
sys.stdout.flush()
os._exit(status or 0)
