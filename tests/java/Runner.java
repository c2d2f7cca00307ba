package org.tensorflow.lite;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** Runner MODEL THREADS CALLS RESULTS: as the runner in C, through the public classes. */
public class Runner {
  static ByteBuffer calls;
  static final ByteArrayOutputStream results = new ByteArrayOutputStream();

  static ByteBuffer direct(int size) {
    return ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder());
  }

  static byte[] block() {
    byte[] bytes = new byte[calls.getInt()];
    calls.get(bytes);
    return bytes;
  }

  static void write(ByteBuffer data) {
    byte[] block = new byte[4 + data.remaining()];
    ByteBuffer.wrap(block).order(ByteOrder.nativeOrder()).putInt(data.remaining()).put(data);
    results.writeBytes(block);
  }

  static Object element(DataType type, ByteBuffer data, int[] strings) {
    if (type == DataType.STRING) {
      int at = 4 * ++strings[0];
      byte[] text = new byte[data.getInt(at + 4) - data.getInt(at)];
      data.get(data.getInt(at), text);
      return text;
    }
    return switch (type) {
      case FLOAT32 -> (Object) data.getFloat();
      case INT16 -> (Object) data.getShort();
      case INT32 -> (Object) data.getInt();
      case INT64 -> (Object) data.getLong();
      case BOOL -> (Object) (data.get() != 0);
      default -> (Object) data.get();
    };
  }

  static Object nested(DataType type, int[] shape, ByteBuffer data, int[] strings) {
    if (shape.length == 0) return element(type, data, strings);
    Object array = null;
    for (int i = 0; i < shape[0]; i++) {
      Object item = nested(type, Arrays.copyOfRange(shape, 1, shape.length), data, strings);
      Class<?> kind = java.lang.invoke.MethodType.methodType(item.getClass()).unwrap().returnType();
      if (array == null) array = Array.newInstance(kind, shape[0]);
      Array.set(array, i, item);
    }
    return array;
  }

  /** Only an array makes Java resize an input of a signature. */
  static Object input(Tensor tensor) {
    ByteBuffer axes = ByteBuffer.wrap(block()).order(ByteOrder.nativeOrder());
    int[] shape = new int[axes.remaining() / 4];
    axes.asIntBuffer().get(shape);
    byte[] bytes = block();
    ByteBuffer data = direct(bytes.length).put(0, bytes);
    boolean fits = Arrays.equals(shape, tensor.shape()) && tensor.dataType() != DataType.STRING;
    return fits && shape.length > 0 ? data : nested(tensor.dataType(), shape, data, new int[1]);
  }

  static void call(Interpreter interpreter) {
    String key = new String(block());
    Object[] inputs = new Object[calls.getInt()];
    Map<String, Object> named = new LinkedHashMap<>();
    for (int i = 0; i < inputs.length; i++) {
      String name = new String(block());
      inputs[i] =
          input(
              key.isEmpty()
                  ? interpreter.getInputTensor(i)
                  : interpreter.getInputTensorFromSignature(name, key));
      named.put(name, inputs[i]);
    }
    if (key.isEmpty()) {
      interpreter.runForMultipleInputsOutputs(inputs, Map.of());
    } else {
      interpreter.runSignature(named, Map.of(), key);
    }
    for (int i = 0, count = calls.getInt(); i < count; i++) {
      String name = new String(block());
      Tensor tensor =
          key.isEmpty()
              ? interpreter.getOutputTensor(i)
              : interpreter.getOutputTensorFromSignature(name, key);
      ((TensorImpl) tensor).refreshShape(); // Java keeps an old one for a dynamic output.
      ByteBuffer shape = direct(4 * tensor.numDimensions());
      shape.asIntBuffer().put(tensor.shape());
      write(ByteBuffer.wrap(tensor.dataType().name().getBytes()));
      write(shape);
      write(tensor.numBytes() > 0 ? tensor.asReadOnlyBuffer() : direct(0));
    }
  }

  public static void main(String[] arguments) throws IOException {
    calls = ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[2])));
    calls.order(ByteOrder.nativeOrder());
    var options = new Interpreter.Options().setNumThreads(Integer.parseInt(arguments[1]));
    options.setUseXNNPACK(!Boolean.getBoolean("builtin"));
    try (Interpreter interpreter = new Interpreter(new File(arguments[0]), options)) {
      while (calls.hasRemaining()) call(interpreter);
    }
    Files.write(Path.of(arguments[3]), results.toByteArray());
  }
}
