"""An exec plugin: turns a machine.ini into an App, for the clusters in the machine's zones."""

import configparser
import json
import pathlib
import sys


def main() -> None:
    call = json.load(sys.stdin)
    row, folder = call["row"], call["row"]["path"]
    settings = configparser.ConfigParser()
    settings.read_string(pathlib.Path(folder["path"], "machine.ini").read_text())
    machine = settings["machine"]
    if row["zone"] not in machine["zones"].split():
        print("[]")
        return
    print(json.dumps({
        "apiVersion": "hubward.io/v1alpha1",
        "kind": "App",
        "metadata": {"name": folder["basename"]},
        "spec": {
            "destination": {"name": row["cluster"], "namespace": call["input"]["parameters"]["namespace"]},
            "source": {"path": "charts/settings", "helm": {"valuesObject": {"value": machine["cores"] + " cores"}}},
        },
    }))


if __name__ == "__main__":
    main()
