"""A whole process, up to its first result: `first_result.py MODULE FOLDER MODEL`.

It can import only what is in FOLDER. It prints its peak memory.
"""

import sys

module, folder, model = sys.argv[1:]
sys.path.insert(0, folder)
sys.dont_write_bytecode = False  # Installed packages have theirs.

interpreter = __import__(module, fromlist=["Interpreter"]).Interpreter(model_path=model)
interpreter.allocate_tensors()
for details in interpreter.get_input_details():
    memory = memoryview(interpreter.tensor(details["index"])()).cast("B")
    memory[:] = bytes(len(memory))
    del memory
interpreter.invoke()
interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
with open("/proc/self/status") as status:
    print(1024 * int(status.read().partition("VmHWM:")[2].split()[0]), flush=True)
