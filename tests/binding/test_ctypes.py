"""The shared library as a binding in another language meets it: with no header.

test_ctypes.py LIBRARY VERSION
"""

import ctypes as c
import sys
import unittest

PATH, VERSION = sys.argv.pop(1), sys.argv.pop(1)
lib = c.CDLL(PATH)
OK, ERROR_ARGUMENT, CPU, I64, F32 = 0, 1, 1, 4, 11


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


ContextOptions = struct(
    size=c.c_size_t,
    device=c.c_int,
    gpu=c.c_int32,
    stream=c.c_void_p,
    threads=c.c_int32,
    max_shared_bytes=c.c_int32,
    allocator=c.c_void_p * 3,
)
TopkOptions = struct(
    size=c.c_size_t,
    axis=c.c_int64,
    largest=c.c_bool,
    sorted=c.c_bool,
    algorithm=c.c_int,
    carried_indices=c.c_void_p,
    measure_scratch=c.c_void_p,
)
Array = struct(
    data=c.c_void_p, type=c.c_int, dims=c.c_int32, shape=c.c_int64 * 16, strides=c.c_int64 * 16
)

# Each struct's first size, and one of its defaults: the offset, the type and the value.
SIZED = {
    "context_options": (56, 12, c.c_int32, -1),
    "scan_options": (24, 8, c.c_int64, -1),
    "topk_options": (40, 16, c.c_bool, True),
    "kth_options": (24, 8, c.c_int64, -1),
    "sort_options": (32, 8, c.c_int64, -1),
    "matrix": (112, 96, c.c_int64, -1),
    "partitioner_options": (24, 16, c.c_int64, 1024),
    "batch": (48, 24, c.c_int64, 0),
    "bootstrap": (48, 24, c.c_void_p, None),
    "features": (40, 24, c.c_void_p, None),
    "gradients": (64, 40, c.c_int64, 1),
    "histograms": (48, 40, c.c_void_p, None),
    "rank_options": (120, 8, c.c_float, 1),
    "gain_options": (48, 16, c.c_bool, False),
    "grower_options": (112, 80, c.c_int32, 6),
    "training_set": (56, 40, c.c_int64, -1),
    "tree": (56, 8, c.c_bool, False),
    "cuts_options": (72, 8, c.c_int32, 256),
    "cuts_table": (72, 8, c.c_int64, 0),
    "bins_options": (16, 8, c.c_bool, True),
    "forest_options": (16, 8, c.c_int32, 1),
    "append_options": (24, 16, c.c_void_p, None),
    "predict_options": (32, 16, c.c_int64, -1),
    "forest_table": (88, 16, c.c_int64, 0),
    "quantile_options": (40, 8, c.c_double, 0.5),
}


def fill(name, memory, size):
    return getattr(lib, f"rowpart_{name}_defaults")(memory, c.c_size_t(size))


def vector(elements, element_type):
    return c.byref(Array(c.addressof(elements), element_type, 1, (len(elements),), (1,)))


class Binding(unittest.TestCase):
    def test_the_version_is_a_number(self):
        major, minor, patch = map(int, VERSION.split("."))
        self.assertEqual(lib.rowpart_version_number(), major * 10000 + minor * 100 + patch)

    def test_each_symbol_has_the_version_that_brought_it(self):
        dlvsym = c.CDLL(None).dlvsym
        dlvsym.argtypes, dlvsym.restype = [c.c_void_p, c.c_char_p, c.c_char_p], c.c_void_p
        self.assertTrue(dlvsym(lib._handle, b"rowpart_topk", b"ROWPART_0.1"))
        self.assertTrue(dlvsym(lib._handle, b"rowpart_version_number", b"ROWPART_0.2"))
        self.assertFalse(dlvsym(lib._handle, b"rowpart_version_number", b"ROWPART_0.1"))

    def test_defaults_fill_just_the_size_that_is_given(self):
        for name, (size, offset, kind, value) in SIZED.items():
            with self.subTest(name):
                memory = c.create_string_buffer(b"\xa5" * 256, 256)
                for wrong in (size - 8, 256):
                    self.assertEqual(fill(name, memory, wrong), ERROR_ARGUMENT)
                self.assertEqual(fill(name, None, size), ERROR_ARGUMENT)
                self.assertEqual(memory.raw, b"\xa5" * 256)

                self.assertEqual(fill(name, memory, size), OK)
                self.assertEqual(c.c_size_t.from_buffer(memory).value, size)
                self.assertEqual(kind.from_buffer(memory, offset).value, value)
                self.assertEqual(memory.raw[size:], b"\xa5" * (256 - size))

    def test_the_rules_have_defaults(self):
        rules = (c.c_float * 16)(*[7] * 16)
        self.assertEqual(lib.rowpart_split_rules_defaults(rules), OK)
        self.assertEqual(rules[:5], [1, 0, 0, 1, 0])

    def test_a_top_k_from_start_to_end(self):
        wanted, options, context = ContextOptions(), TopkOptions(), c.c_void_p()
        self.assertEqual(fill("context_options", c.byref(wanted), c.sizeof(wanted)), OK)
        self.assertEqual(fill("topk_options", c.byref(options), c.sizeof(options)), OK)
        wanted.device = CPU
        self.assertEqual(lib.rowpart_context_create(c.byref(wanted), c.byref(context), None), OK)
        self.addCleanup(lib.rowpart_context_destroy, context)

        scores, best = (c.c_float * 6)(3, 2, 3, 2, 1, 1), (c.c_int64 * 3)()
        call = context, vector(scores, F32), c.c_int64(3), c.byref(options), None, vector(best, I64)
        scratch = c.c_size_t(0)
        lib.rowpart_measure_scratch(context, c.byref(scratch))
        self.assertEqual(lib.rowpart_topk(*call), OK)
        self.assertEqual(best[:], [0, 0, 0])
        self.assertGreater(scratch.value, 0)

        lib.rowpart_measure_scratch(context, None)
        self.assertEqual(lib.rowpart_topk(*call), OK)
        self.assertEqual(best[:], [0, 2, 1])


if __name__ == "__main__":
    unittest.main()
