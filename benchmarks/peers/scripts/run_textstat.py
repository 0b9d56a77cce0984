"""textstat's four readability indices of each text, in CPU time."""

import json
import os
import sys
import tempfile
import time
import zipfile
from importlib.metadata import version
from pathlib import Path

import nltk
import pandas as pd
import textstat

INDICES = {
    "fog": textstat.gunning_fog,
    "flesch": textstat.flesch_reading_ease,
    "ari": textstat.automated_readability_index,
    "cli": textstat.coleman_liau_index,
}


def main(path: str, cmudict: str) -> dict:
    texts = pd.read_csv(path, keep_default_na=False)["text"].tolist()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(cmudict) as archive:
        # textstat tries a download unless the dictionary is unzipped, and NLTK wants it private.
        os.umask(0o077)
        archive.extractall(Path(folder) / "corpora")
        nltk.data.path.insert(0, folder)
        for index in INDICES.values():
            index("Loading the dictionaries is not part of the measurement.")
        started = time.process_time()
        # Text by text, so that the indices share its cached counts.
        values = [[index(text) for index in INDICES.values()] for text in texts]
        seconds = time.process_time() - started
    return {
        "name": f"textstat {version('textstat')}",
        "seconds": seconds,
        "indices": pd.DataFrame(values, columns=list(INDICES)).to_dict("list"),
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], **json.loads(sys.argv[2]))))
