import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import org.tensorflow.lite.Interpreter;
import org.tensorflow.lite.Tensor;

/** Round MODEL THREADS: as round.c, with direct buffers. */
public class Round {
  static ByteBuffer zeros(Tensor tensor) {
    return ByteBuffer.allocateDirect(tensor.numBytes()).order(ByteOrder.nativeOrder());
  }

  public static void main(String[] arguments) throws IOException {
    var options = new Interpreter.Options().setNumThreads(Integer.parseInt(arguments[1]));
    try (Interpreter interpreter = new Interpreter(new File(arguments[0]), options)) {
      Object[] inputs = new Object[interpreter.getInputTensorCount()];
      for (int i = 0; i < inputs.length; i++) inputs[i] = zeros(interpreter.getInputTensor(i));
      interpreter.runForMultipleInputsOutputs(inputs, Map.of()); // This settles dynamic outputs.
      Map<Integer, Object> outputs = new HashMap<>();
      for (int i = 0; i < interpreter.getOutputTensorCount(); i++) {
        outputs.put(i, zeros(interpreter.getOutputTensor(i)));
      }
      while (System.in.read() >= 0) {
        long start = System.nanoTime(), end = start, shortest = Long.MAX_VALUE;
        while (end - start < 30_000_000) {
          long before = end;
          for (Object input : inputs) ((ByteBuffer) input).rewind();
          for (Object output : outputs.values()) ((ByteBuffer) output).rewind();
          interpreter.runForMultipleInputsOutputs(inputs, outputs);
          end = System.nanoTime();
          shortest = Math.min(shortest, end - before);
        }
        System.out.println(shortest);
      }
    }
  }
}
