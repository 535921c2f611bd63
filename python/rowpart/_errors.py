"""The exceptions for errors that are found only when the work runs."""


class BatchError(ValueError):
    """A bad record in a batch, such as a split of a node that is not a leaf."""


class DataError(ValueError):
    """Bad contents of an array, such as a NaN gradient or a row outside the matrix."""


class WorkersError(RuntimeError):
    """Another worker had an error, or the workers' options differ."""
