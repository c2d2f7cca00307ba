package org.tensorflow.lite;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;

/** Cases NAME MODEL: each does one thing, and prints what came of it or what it threw. */
public class Cases {
  static File model;

  static native long heapInUse();

  static native long sevens();

  static String run(Interpreter.Options options) {
    try (Interpreter interpreter = new Interpreter(model, options)) {
      float[][] output = new float[1][4];
      interpreter.run(new float[][] {{-1, 2, -3, 4}}, output);
      return Arrays.toString(output[0]);
    }
  }

  static Object plain() {
    return run(new Interpreter.Options());
  }

  static Object builtin() {
    return run(new Interpreter.Options().setUseXNNPACK(false));
  }

  static Object nnapi() {
    return run(new Interpreter.Options().setUseNNAPI(true));
  }

  static Object delegate() {
    return run(new Interpreter.Options().addDelegate(Cases::sevens));
  }

  static Object planLengths() {
    var builtin = new Interpreter.Options().setUseXNNPACK(false);
    return new Interpreter(model).getExecutionPlanLength()
        + " "
        + new Interpreter(model, builtin).getExecutionPlanLength();
  }

  static Object cancelFromAnotherThread() {
    Interpreter interpreter = new Interpreter(model, new Interpreter.Options().setCancellable(true));
    var soon = java.util.concurrent.CompletableFuture.delayedExecutor(200, MILLISECONDS);
    soon.execute(() -> interpreter.setCancelled(true));
    interpreter.run(new int[1], new int[1]);
    return "it ended";
  }

  static void round() {
    var options = new Interpreter.Options().setCancellable(true).setNumThreads(2);
    try (Interpreter interpreter = new Interpreter(model, options)) {
      for (String each : interpreter.getSignatureKeys()) {
        sign(interpreter, each);
      }
    }
  }

  static void sign(Interpreter interpreter, String key) {
    String input = interpreter.getSignatureInputs(key)[0];
    String output = interpreter.getSignatureOutputs(key)[0];
    Tensor tensor = interpreter.getInputTensorFromSignature(input, key);
    Object value = ByteBuffer.allocate(tensor.numBytes());
    interpreter.runSignature(Map.of(input, value), Map.of(output, ByteBuffer.allocate(999)), key);
  }

  static long growth(Runnable work) {
    for (int i = 0; i < 500; i++) work.run();
    long before = heapInUse();
    for (int i = 0; i < 10_000; i++) work.run();
    return heapInUse() - before;
  }

  static Object growthByRounds() {
    return growth(Cases::round);
  }

  static Object growthByCalls() {
    Interpreter interpreter = new Interpreter(model);
    return growth(() -> sign(interpreter, interpreter.getSignatureKeys()[1]));
  }

  static Object eachSignature() {
    round();
    return "all ran";
  }

  static Object strings() {
    String[][] given = {{"", "na\u00efve \ud83d\ude00"}, {"a\0b", "x".repeat(100_000)}};
    String[][] found = new String[2][2];
    new Interpreter(model).run(given, found);
    return Arrays.deepEquals(given, found);
  }

  static Object nullString() {
    new Interpreter(model).run(new String[][] {{"a", null}, {"c", "d"}}, null);
    return "it ran";
  }

  static Object damagedStrings() {
    Interpreter interpreter = new Interpreter(model);
    interpreter.run(new String[][] {{"a", "b"}, {"c", "d"}}, null);
    byte[] noise = new byte[interpreter.getInputTensor(0).numBytes()];
    Arrays.fill(noise, (byte) 0x7f);
    interpreter.run(ByteBuffer.wrap(noise), new String[2][2]);
    return "it ran";
  }

  static Object outputOfAnotherRank() {
    Interpreter interpreter = new Interpreter(model);
    Object[] inputs = {new float[4], new int[] {2, 2}};
    Tensor output = interpreter.getOutputTensor(0);
    interpreter.runForMultipleInputsOutputs(inputs, Map.of(0, new float[output.shape()[0]]));
    return "it ran";
  }

  static Object closedTensor() {
    Interpreter interpreter = new Interpreter(model);
    Tensor tensor = interpreter.getInputTensor(0);
    interpreter.close();
    return tensor.numBytes();
  }

  static Object longPath() {
    return new Interpreter(new File("\u20ac".repeat(2000)));
  }

  public static void main(String[] arguments) throws ReflectiveOperationException {
    System.loadLibrary("tensorflowlite_test_jni");
    model = new File(arguments[1]);
    try {
      System.out.println(Cases.class.getDeclaredMethod(arguments[0]).invoke(null));
    } catch (java.lang.reflect.InvocationTargetException thrown) {
      System.out.println(thrown.getCause());
    }
  }
}
