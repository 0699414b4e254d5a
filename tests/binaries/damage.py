"""Damage for property tests, aimed at the bytes that the readers look at."""

from hypothesis import strategies as st

from conda_gpu_env.binaries.sections import open_elf
from tests.support.prefixes import write

SECTION_TABLE_SIZE = 1200  # it is at the end of the file, and about this long in a tiny library
REPLACEMENTS = st.binary(min_size=1, max_size=2) | st.sampled_from([bytes(4), bytes(8), b"\xff" * 4, b"\xff" * 8])


def damage(path, data, section_names):
    """Overwrite a few places in the file's header, its section table or the start of these sections."""
    content = bytearray(path.read_bytes())
    places = [st.integers(0, 63), st.integers(len(content) - SECTION_TABLE_SIZE, len(content) - 1)]
    with open_elf(str(path)) as file:
        for section in map(file.named, section_names):
            places.append(st.integers(section.offset, section.offset + min(section.size, 200) - 1))
    for position, replacement in data.draw(st.lists(st.tuples(st.one_of(places), REPLACEMENTS), max_size=4)):
        content[position : position + len(replacement)] = replacement
    return str(write(path, bytes(content)))


def overwrite(path, section_name, position, replacement):
    """Overwrite bytes at this position in a section of the file."""
    content = bytearray(path.read_bytes())
    with open_elf(str(path)) as file:
        start = file.named(section_name).offset + position
    content[start : start + len(replacement)] = replacement
    return str(write(path, bytes(content)))
