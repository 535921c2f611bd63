"""Bootstrap bags."""

from __future__ import annotations

from . import _native
from ._borrow import borrow_seed, length_or_zero
from ._context import thread_context
from ._spaces import Array, space_like


def draw_bag(
    rows: int,
    seed: int | Array,
    *,
    draws: int | None = None,
    shard: range | None = None,
    like: Array | None = None,
) -> Array:
    """Draws from `rows` rows with replacement, `draws` times, on the kind and device of `like`.

    It returns rising uint32 row ids, each as often as it was drawn. `draws` defaults to `rows`. The
    bag is the same on every device. `seed` is a number, or an int64 array of one element.

    A worker that holds only the rows in `shard` gets their part of the whole bag, with shard.start
    taken off each id. That waits, to learn its length.
    """
    space, draws = space_like(like), rows if draws is None else draws
    if shard is not None and (not isinstance(shard, range) or shard.step != 1):
        raise ValueError(f"shard is {shard!r}, but must be a range with a step of 1")
    held = (0, rows) if shard is None else (shard.start, len(shard))
    bootstrap = rows, draws, borrow_seed(space, seed), *held
    length = length_or_zero(draws, _native.MAX_ROWS)
    with thread_context(space).call() as context:
        if shard is not None:
            count = space.empty((1,), "int64")
            _native.draw_bag(context, bootstrap, None, space.export(count))
            _native.wait_for_work(context)
            length = int(space.download(count)[0])
        bag = space.empty((length,), "uint32")
        _native.draw_bag(context, bootstrap, space.export(bag), None)
    return bag
