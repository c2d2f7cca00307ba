"""The CPU path of `CompiledModel`, compared with stock's.

A script is run on both, and each line must give the same value or the same type of exception.
"""

import array
import enum
import inspect
import re

import ml_dtypes
import numpy as np
import pytest
from ai_edge_litert import compiled_model as stock
from support.models import add, needs_values
from zoo import APPS, Graph, Spec

CLASSES = [
    "CompiledModel", "TensorBuffer", "Environment", "EnvironmentOptions", "Options", "CpuOptions",
    "CpuKernelMode", "HardwareAccelerator",
]  # fmt: skip
ACCELERATOR_OPTIONS = ["gpu_options", "qualcomm_options", "intel_openvino_options"]


def batched():
    """Its signature's order is neither the subgraph's nor the alphabet's."""
    g = Graph()
    z, a, m = (g.input("float32", [1, 3], name, dynamic=(0,)) for name in "zam")
    y, b, n = (Spec("float32", [1, 3], name=name, dynamic=(0,)) for name in "ybn")
    outputs = [g.op("SUB", [z, a], y), g.op("MUL", [a, m], b), g.op("DIV", [z, m], n)]
    g.finish(outputs, "batch")
    (signature,) = g.model.signatureDefs
    for side in (signature.inputs, signature.outputs):
        side.insert(0, side.pop())
        for entry in side:
            entry.name += "_alias"
    return g.build(outputs)


ANY_MODEL = """
m = CompiledModel.from_buffer(content)
m.get_num_signatures(), [*m.get_signature_list().items()]
m.is_fully_accelerated()
last = m.get_num_signatures() - 1
m.get_signature_by_index(last)
key, ins, outs = m.get_signature_by_index(last).values()
m.get_signature_index(key), m.get_signature_index(""), m.get_signature_index("absent")
[*m.get_input_tensor_details(key).items()]
[*m.get_output_tensor_details(key).items()]
m.get_input_buffer_requirements(0, last), m.get_output_buffer_requirements(0, last)
i, o = fill(m.create_input_buffers(0)), m.create_output_buffers(0)
m.run_by_index(0, i, o), o
m.run_by_index(0, i, o), o
i = dict(zip(ins, fill([m.create_input_buffer_by_name(key, name) for name in ins])))
o = {name: m.create_output_buffer_by_name(key, name) for name in outs}
m.run_by_name(key, i, o), o
m = CompiledModel.from_file(path, options=Options(cpu_options=CpuOptions(2, CpuKernelMode.BUILTIN)))
i, o = fill(m.create_input_buffers(0)), m.create_output_buffers(0)
m.run_by_index(0, i, o), o, m.is_fully_accelerated()
"""
RESIZING = """
m = CompiledModel.from_buffer(batched)
small = fill(m.create_input_buffers(0))
m.resize_input_tensor(0, [4, 3]), m.get_input_tensor_details("batch")
m.resize_input_tensor(1, np.array([4, 3]), 0, False), m.get_input_tensor_details("batch")
[m.resize_input_tensor_by_name("batch", name + "_alias", (4, 3)) for name in "zam"]
m.get_output_tensor_details("batch"), m.get_output_buffer_requirements(1)
i, o = fill(m.create_input_buffers(0)), m.create_output_buffers(0)
m.run_by_index(0, i, o), o
m.run_by_index(0, small, o), o, m.get_input_tensor_details("batch")
m.resize_input_tensor(0, [4, 4])
m.resize_input_tensor(0, [4])
m.resize_input_tensor(0, [-1, 3])
m.resize_input_tensor(0, [], strict=False)
m.resize_input_tensor(0, [1.5, 3])
m.resize_input_tensor(7, [1, 3])
m.resize_input_tensor(0, [1, 3], 7)
m.resize_input_tensor_by_name("absent", "z_alias", [1, 3])
m.resize_input_tensor_by_name("", "z_alias", [1, 3])
m.resize_input_tensor_by_name("batch", "z", [1, 3])
m = CompiledModel.from_buffer(add)
m.resize_input_tensor(0, [2, 3])
m.resize_input_tensor(0, [4, 3])
m.resize_input_tensor(0, [4, 3], strict=False), m.get_input_buffer_requirements(0)
m.get_output_tensor_details("")
"""
RUNNING = """
m = CompiledModel.from_buffer(add, HardwareAccelerator.CPU)
i, o = fill(m.create_input_buffers(0)), m.create_output_buffers(0)
m.run_by_index(0, i[:1], o)
m.run_by_index(0, i, [])
m.run_by_index(7, i, o)
m.run_by_index(-1, i, o)
m.run_by_index(0, [1, 2], o)
m.run_by_index(0, [host(np.ones(6, "f")), i[1]], o), o
m.run_by_index(0, [host(np.ones((2, 3), "f")), i[1]], o), o
m.run_by_index(0, i, [host(np.ones(3, "f"))])
large = host(np.ones(9, "f"))
m.run_by_index(0, i, [large]), large
m.run_by_name("", {"a": i[0], "b": i[1], "spare": i[1]}, {"sum": o[0]}), o
m.run_by_name("", {"a": i[1]}, {"sum": o[0]}), o
m.run_by_name("", {"a": i[0], "b": i[1]}, {})
m.run_by_name("absent", {}, {})
m.get_signature_by_index("a")
m.get_signature_index(1)
m.get_input_tensor_details("absent")
m.get_output_tensor_details("absent")
m.get_input_buffer_requirements(7)
m.get_output_buffer_requirements(0, 7)
m.create_input_buffers(7)
m.create_output_buffers(7)
m.create_input_buffer_by_name("", "sum")
m.create_output_buffer_by_name("absent", "sum")
o[0].destroy()
m.run_by_index(0, i, o)
m.close(), m.close(), i
m.get_num_signatures()
m.create_input_buffers(0)
m = CompiledModel.from_buffer(needs_values)
i, o = m.create_input_buffers(0), m.create_output_buffers(0)
i[1].write(np.int32([2, 2]))
m.run_by_index(0, i, o)
"""
BUFFERS = """
[host(np.arange(6).astype(t).reshape(2, 3)) for t in ("f", "e", "q", "i", "b", "B", "?", bfloat16)]
host(aligned(1).reshape(()))
host(np.ones(0, "f")).get_tensor_details()
host(np.ones(2, "int16"))
host(np.ones(2, ">f4"))
host(np.ones((2, 3), "f").T)
host([1.0])
shared, copied = aligned(4), aligned(5)[1:]
host(shared).write(np.float32([1, 2])), host(copied).write(np.float32([1, 2])), shared, copied
b = host(aligned(6))
b.write(np.arange(6, dtype="f").reshape(2, 3).T), b
b.write(np.int8([1, 2, 3])), b
b.write(np.ones(7, "f"))
b.write(np.ones(1))
b.write([1.0])
b.write(b"1234")
b.read(2, np.float32), b.read(3, "int64"), b.read((1, 2), np.dtype("f")), b.read(2, bfloat16)
b.read(0, np.float32)
b.read(7, np.float32)
b.read(-1, np.float32)
b.read(1, np.float64)
b.read(1, "absent")
b.capsule is None
b.destroy(), b.destroy()
b.capsule
b.read(1, np.float32)
b.write(np.ones(1, "f"))
b.get_tensor_details()
"""
CREATING = """
CompiledModel.from_file("absent.tflite")
CompiledModel.from_file("")
CompiledModel.from_file(None)
CompiledModel.from_buffer(b"")
CompiledModel.from_buffer(b"not a model at all")
CompiledModel.from_buffer(bytearray(add))
CompiledModel.from_buffer(add, 0)
CompiledModel.from_buffer(add, HardwareAccelerator.CPU, options=Options())
HardwareAccelerator.CPU, HardwareAccelerator.GPU | HardwareAccelerator.CPU, HardwareAccelerator.NPU
CpuKernelMode.DELEGATE, CpuKernelMode.XNNPACK, CpuKernelMode.REFERENCE, CpuKernelMode.BUILTIN
options = Options.create()
options.cpu_options.num_threads = 2
options.hardware_accelerators, vars(options.cpu_options), options.cpu_options == CpuOptions(2)
c = CpuOptions(1, CpuKernelMode.BUILTIN, True, 3, "cache")
c.num_threads, c.kernel_mode, c.enable_ynnpack, c.xnnpack_flags, c.xnnpack_weight_cache_path
o = EnvironmentOptions("a", "b", "c", "d")
o.runtime_path, o.compiler_plugin_path, o.dispatch_library_path, o.compiler_cache_dir
Environment.create(o).options == o, Environment.create("a").options.runtime_path
Environment.create("a", runtime_path="b")
Environment.create(o, compiler_cache_dir="b")
with Environment.create() as e: m = CompiledModel.from_buffer(add, environment=e, options=options)
m.environment is e, m.get_num_signatures()
e.close(), e.capsule
CompiledModel.from_buffer(add, environment=e)
with CompiledModel.from_buffer(add) as m: count = m.get_num_signatures()
count, type(m.environment).__name__
m.get_signature_list()
"""


def aligned(count):
    raw = np.zeros(count + 16, np.float32)
    return raw[-raw.ctypes.data % 64 // 4 :][:count]


def fill(buffers):
    rng = np.random.default_rng(0)
    for buffer in buffers:
        dtype, shape = buffer.get_tensor_details().values()
        values = rng.uniform(0, 1 if "float" in dtype else 100, shape).astype(dtype)
        buffer.write(values.reshape(-1).view(np.uint8))
    return buffers


def plain(value):
    if type(value).__name__ == "TensorBuffer":
        dtype, shape = value.get_tensor_details().values()
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        return dtype, shape, value.read(size, np.uint8).tobytes()
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes(), value.flags.writeable
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    return type(value).__name__, value.value if isinstance(value, enum.Enum) else value


def outcomes(module, script, names):
    names = names | {name: getattr(module, name) for name in CLASSES}
    names |= {"np": np, "bfloat16": ml_dtypes.bfloat16, "fill": fill, "aligned": aligned}
    names["host"] = module.TensorBuffer.create_from_host_memory
    for line in script.strip().splitlines():
        try:
            code = compile(line, "script", "eval")
        except SyntaxError:
            exec(line, names)  # A statement prepares for later lines, so it must not fail.
            continue
        try:
            result = eval(code, names)
        except (RuntimeError, ValueError, TypeError, AttributeError) as error:
            yield line, type(error)
        else:
            yield line, plain(result)


def differences(module, script, **names):
    pairs = zip(outcomes(module, script, names), outcomes(stock, script, names), strict=True)
    return [(line, ours, theirs) for (line, ours), (_, theirs) in pairs if ours != theirs]


def test_models_are_described_and_run_as_in_stock(slim, save):
    beyond_stock = ("strings", "lstm_stateful")
    models = {name: make() for name, make in APPS.items() if name not in beyond_stock}
    models |= {"add": add(), "batched": batched()}
    module = slim(*models.values())
    found = {
        name: differences(module, ANY_MODEL, content=content, path=str(save(content, name)))
        for name, content in models.items()
    }
    assert {name: lines for name, lines in found.items() if lines} == {}


def test_calls_succeed_and_fail_as_in_stock(slim):
    models = {"add": add(), "batched": batched(), "needs_values": needs_values()}
    models["strings"] = APPS["strings"]()
    module = slim(*models.values())
    strings = """
m = CompiledModel.from_buffer(strings)
m.get_input_tensor_details(""), m.get_input_buffer_requirements(0)
m.create_input_buffers(0)
"""
    scripts = (RESIZING, RUNNING, BUFFERS, CREATING, strings)
    assert [line for script in scripts for line in differences(module, script, **models)] == []


def test_every_public_member_is_compared_and_takes_the_same_arguments(slim):
    module = slim(add())
    compared = set(re.findall(r"\.(\w+)", ANY_MODEL + RESIZING + RUNNING + BUFFERS + CREATING))
    compared |= {"create_from_host_memory", *ACCELERATOR_OPTIONS}

    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    for name in CLASSES:
        theirs, ours = getattr(stock, name), getattr(module, name)
        public = {member for member in vars(theirs) if not member.startswith("_")}
        assert public <= compared
        for member in public:
            if inspect.isroutine(function := getattr(theirs, member)):
                assert parameters(getattr(ours, member)) == parameters(function), member
        if name.endswith("Options"):
            assert parameters(ours) == parameters(theirs)


def test_what_cannot_be_honoured_is_refused(slim):
    module = slim(add())
    load, kinds = module.CompiledModel.from_buffer, module.HardwareAccelerator
    for kind in (kinds.GPU, kinds.NPU, kinds.GPU | kinds.CPU):
        for arguments in ({"hardware_accel": kind}, {"options": module.Options(kind)}):
            with pytest.raises(RuntimeError, match="CPU only"):
                load(add(), **arguments)
    for name in ACCELERATOR_OPTIONS:
        with pytest.raises(RuntimeError, match="CPU only"):
            getattr(module.Options(), name)
    with pytest.raises(RuntimeError, match="CPU only"):
        module.GpuOptions(enforce_f32=True)
    for name, value in {
        "kernel_mode": module.CpuKernelMode.REFERENCE,
        "enable_ynnpack": True,
        "xnnpack_flags": 0,
        "xnnpack_weight_cache_path": "cache",
    }.items():
        with pytest.raises(RuntimeError, match=name):
            load(add(), options=module.Options(cpu_options=module.CpuOptions(**{name: value})))
    with pytest.raises(RuntimeError, match="no signature 1"):  # Stock aborts.
        load(add()).get_signature_by_index(1)
    with pytest.raises(RuntimeError, match=r"MUL.*Regenerate"):
        load(add(op="MUL"))


def test_without_numpy_buffers_take_lists_and_give_memoryviews(slim, monkeypatch):
    module = slim(add())
    monkeypatch.setattr(module, "np", None)
    model = module.CompiledModel.from_buffer(add())
    (a, b), (total,) = model.create_input_buffers(0), model.create_output_buffers(0)
    a.write([[1, 2, 3], [4, 5, 6]])
    b.write(array.array("f", [0.5] * 6))
    shared = array.array("f", [0] * 6)
    for output in (total, module.TensorBuffer.create_from_host_memory(shared)):
        model.run_by_index(0, [a, b], [output])
        assert output.get_tensor_details()["dtype"] == "float32"
    values = total.read(6, "float32")
    assert isinstance(values, memoryview)
    assert values.tolist() == shared.tolist() == [1.5, 2.5, 3.5, 4.5, 5.5, 6.5]
    for wrong in (["text"], [[1], 2], 1.0):
        with pytest.raises(ValueError, match=r"float32 values|must be a buffer"):
            a.write(wrong)
    with pytest.raises(RuntimeError, match="24 bytes, not 25"):
        a.write(bytes(25))
    with pytest.raises(ValueError, match="Unsupported dtype"):
        total.read(1, float)
    with pytest.raises(ValueError, match="negative"):
        total.read(-1, "float32")
