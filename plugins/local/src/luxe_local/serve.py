"""The server's own process, run as a script so that a crash in llama.cpp cannot take Luxe with it.

It reads one line of JSON, prints its address, and serves until its input closes.
"""

import importlib
import json
import os
import sys


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    # Only the address goes to Luxe on standard output. Whatever llama.cpp prints there joins its log.
    to_luxe = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    sys.path.insert(0, settings["runtime"])
    llama = importlib.import_module("xllamacpp")
    params = llama.CommonParams()
    params.model.path = settings["path"]
    params.chat_template = settings["template"]
    params.n_ctx = settings["window"]
    params.n_parallel = 1
    params.cache_ram_mib = 1024  # for the prompts of other sessions; by default it takes up to 8 GB
    if settings["threads"]:
        params.cpuparams.n_threads = settings["threads"]
        params.cpuparams_batch.n_threads = settings["threads"]
    # Only Luxe may use the server.
    params.hostnames = ["127.0.0.1"]
    params.port = 0  # any free one
    params.api_keys = [settings["key"]]
    params.offline = True
    params.ui = False
    params.endpoint_slots = False

    server = llama.Server(params)
    print(server.listening_address, file=to_luxe, flush=True)
    sys.stdin.read()
    os._exit(0)  # a tidy shutdown would wait for a reply that nobody is reading


if __name__ == "__main__":
    main()
