"""Compares a shared library that has debug information with a release's ABI, through abidiff.

Allowed are new functions, new enumerators, fields at the end of a struct that starts with `size`,
fields that take the place of a struct's `reserved` words, and any change inside a handle. abidiff's
own rule for appended fields also hides other changes to the same struct, so this script removes
what is allowed before abidiff looks.
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

HANDLES = {
    f"rowpart_{name}"
    for name in ("bins", "context", "cuts", "forest", "grower", "layout", "partitioner")
}
LEFT_OUT = ["architecture", "comp-dir-path", "corpus-path", "elf-needed", "show-locs"]


def hide_handle_fields(abi: Element) -> None:
    for struct in abi.iter("class-decl"):
        if struct.get("name") in HANDLES:
            del struct[:]
            struct.attrib.pop("size-in-bits", None)
            struct.set("is-declaration-only", "yes")


def keep_only_public_types(abi: Element) -> None:
    """Leaves one source file, of the exported functions and the types that they reach."""
    files = abi.findall("abi-instr")
    declarations = [declaration for file in files for declaration in file]
    types = {item.attrib["id"]: item for item in declarations if "id" in item.attrib}
    public = [item for item in declarations if "elf-symbol-id" in item.attrib]
    if len(public) != len(abi.findall("*/elf-symbol")):
        sys.exit("The library lacks debug information for some of its functions")
    for declaration in public:  # which grows meanwhile
        for part in declaration.iter():
            if part.get("type-id") in types:
                public.append(types.pop(part.attrib["type-id"]))
    for file in files:
        abi.remove(file)
    ElementTree.SubElement(abi, "abi-instr", files[0].attrib, path="api").extend(public)


def drop_symbol_versions(abi: Element) -> None:
    """0.1 has none, and abidiff does not compare the types of a function that has gained one."""
    for element in abi.iter():
        if element.tag == "elf-symbol":
            element.attrib.pop("version", None)
            element.attrib.pop("is-default-version", None)
        elif "elf-symbol-id" in element.attrib:
            element.set("elf-symbol-id", element.attrib["elf-symbol-id"].partition("@")[0])


def describe(library: Path) -> Element:
    command = ["abidw", "--exported-interfaces-only", *(f"--no-{part}" for part in LEFT_OUT)]
    abi = ElementTree.fromstring(subprocess.check_output([*command, str(library)]))
    drop_symbol_versions(abi)
    hide_handle_fields(abi)
    keep_only_public_types(abi)
    return abi


def remove_appended_fields(abi: Element, release: Element) -> None:
    old_sizes = {
        struct.get("name"): int(struct.attrib["size-in-bits"])
        for struct in release.iter("class-decl")
        if struct.find("data-member[1]/var-decl[@name='size']") is not None
    }
    for struct in abi.iter("class-decl"):
        old_size = old_sizes.get(struct.get("name"))
        if old_size is not None and int(struct.attrib["size-in-bits"]) > old_size:
            struct[:] = [f for f in struct if int(f.attrib["layout-offset-in-bits"]) < old_size]
            struct.set("size-in-bits", str(old_size))


def remove_reserved_fields(abi: Element, release: Element) -> None:
    """From both. The struct's size is still compared."""
    starts = {
        struct.get("name"): int(field.attrib["layout-offset-in-bits"])
        for struct in release.iter("class-decl")
        for field in struct.findall("data-member/var-decl[@name='reserved']/..")
        if field is struct[-1]
    }
    for struct in [*abi.iter("class-decl"), *release.iter("class-decl")]:
        if (start := starts.get(struct.get("name"))) is not None:
            struct[:] = [f for f in struct if int(f.attrib["layout-offset-in-bits"]) < start]


def compare(release: Element, abi: Element) -> int:
    remove_reserved_fields(abi, release)
    remove_appended_fields(abi, release)
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "release.xml"), Path(folder, "today.xml")
        old.write_bytes(ElementTree.tostring(release))
        new.write_bytes(ElementTree.tostring(abi))
        return subprocess.call(["abidiff", "--no-default-suppression", "--no-added-syms", old, new])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path, help="the release's, as gzipped XML")
    parser.add_argument("library", type=Path)
    parser.add_argument("--write", action="store_true", help="describe a new release instead")
    arguments = parser.parse_args()
    abi = describe(arguments.library)
    if arguments.write:
        arguments.description.write_bytes(gzip.compress(ElementTree.tostring(abi), mtime=0))
        return 0
    return compare(ElementTree.fromstring(gzip.decompress(arguments.description.read_bytes())), abi)


if __name__ == "__main__":
    sys.exit(main())
