"""Writes a few valid inputs and a dictionary for each fuzz target: seeds.py PROGRAM FOLDER."""

import gzip
import json
import re
import struct
import subprocess
import sys
from pathlib import Path

TABLE = "y,w,a,b,kind\n1,2,2.5,-3,red\n0,1,,4e2,blue\n2,0.5,NA,7,red\n1,1,8,1,green\n"


def delimited() -> list[bytes]:
    texts = [
        TABLE,
        TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "\ufeffA title\n\n" + TABLE.replace(",", "\t"),
        'yes,"a, ""b""\nc",1,\nno,é,2,\n,,,\nyes,é,3,\n',
        "# " + TABLE.replace(",,", ",-999,").replace(",", "  "),
        ",0,1,2\n0,20260311,20260311,3.4028235e38\n1,20260312,20260312,0\n",
        "1\t10:15\n0\t9:30\n",
        "# note\n1 0:1\n0 1:2\n",
        TABLE + "0,1,1.25,3,blue\n" * 70,
    ]
    files = [text.encode() for text in texts] + [gzip.compress(TABLE.encode()) * 2 + b"\0"]
    seeds = [bytes([0, flags]) + file for file in files for flags in (0, 1, 6, 8, 22)]
    return [*seeds, b"\xc0\0" + TABLE.encode("utf-16")]


def libsvm() -> list[bytes]:
    files = [b"+1 0:1 2:0.5\n-1 1:3e2\n", b"# note\r\n2\t1:1 0:2 # so\r\n0:1\n1.5 2:nan"]
    files += [b"1 512:1 7:2 64:0\nnan 300:1\n0 63:1\n1\n0 9:1\n1 8:1\n"]
    return [bytes([flags]) + file for file in files for flags in (0, 3, 5, 35)]


def npy() -> list[bytes]:
    seeds = []
    for kind, code in (("<f4", "<6f"), (">f8", ">6d"), ("<f2", "<6e"), ("<i2", "<6h")):
        for version, length in ((1, "<H"), (2, "<I")):
            header = f"{{'descr': '{kind}', 'fortran_order': {version == 2}, 'shape': (2, 3), }}\n"
            start = b"\0\x93NUMPY" + bytes([version, 0]) + struct.pack(length, len(header))
            seeds.append(start + header.encode() + struct.pack(code, 1, 2, 3, 0, 5, 6))
    header = '{"descr": "<i8", "fortran_order": False, "shape": (2L, 2L, )}\n'
    start = b"\5\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode()
    seeds.append(start + struct.pack("<4q", 2**53, 20260311, 2**53 + 1, 20260312))
    return seeds


def models(program: str, folder: Path) -> list[bytes]:
    path = folder / "model.json"
    train = [program, "train", "-", "--model", str(path), "--rounds=1", "--min-child-weight=0"]
    seeds = []
    for flags in (
        ["--label=b", "--rounds=2"],
        ["--max-depth=1"],
        ["--multi-strategy=multi_output_tree"],
        ["--label=y,b", "--multi-strategy=multi_output_tree"],
        ["--label=y,b"],
        ["--objective=reg:quantileerror", "--quantile-alpha=0.9"],
        ["--objective=reg:squarederror", "--ignore=1,2,3"],
    ):
        subprocess.run(train + flags, input=TABLE.encode(), check=True, capture_output=True)
        seeds.append(path.read_bytes())
    # As XGBoost keeps a data frame's categories.
    learner = json.loads(seeds[-1])["learner"]
    learner["attributes"] = {}
    for encoding in ({"offsets": [0, 1, 3], "values": [97, 98, 99]}, {"values": [3, 5]}):
        learner["gradient_booster"]["model"]["cats"] = {"enc": [encoding]}
        seeds.append(json.dumps({"learner": learner}).encode())
    return seeds


def write(folder: Path, target: str, seeds: list[bytes], words: list[str]) -> None:
    corpus = folder / target
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed{number}").write_bytes(seed)
    words = [*words, "nan", "inf", "-0", "1e39", "3.4028235e38", "1e-46", "65535", "4294967296"]
    words += ["-999", "16777217", "18446744073709551615"]
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
    (folder / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in escaped))


def main() -> None:
    program, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    cells = ["NA", "#N/A", "Total", "1,234", "1.234", "12%", "€", '""', "\r\n", ".0", "0,1,2,3\n"]
    write(folder, "delimited", delimited(), [*cells, ",0,1,2\n", "# ", "\t10:15", " 1:2"])
    write(folder, "libsvm", libsvm(), ["qid:", " 1:", "\r\n", "#"])
    write(folder, "npy", npy(), ["'|b1'", "'<u8'", "'>i8'", "'=f4'", "True", "False", "L, )"])
    values = ["null", "true", "NaN", "-Infinity", "3e38", "[]", "{}", "\\u0000", "\\ud800", "-1,"]
    write(folder, "model", models(program, folder), values)
    usage = subprocess.run([program, "--help"], check=True, capture_output=True, text=True).stdout
    lines = [b"a --eta=0.5 --monotone-constraints (1,-1) --device cpu", b"a b --classes --header 2"]
    lines += [b"a --interaction-constraints [[0,1],[b,'0',\"a\"]]"]
    write(folder, "command_line", lines, re.findall(r" --[a-z-]+ ", usage))


if __name__ == "__main__":
    main()
