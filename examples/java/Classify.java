import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.tensorflow.lite.Interpreter;

/** Prints the class that a float model gives a blank input. docs/java.md says how to run it. */
public class Classify {
  public static void main(String[] arguments) {
    try (Interpreter interpreter = new Interpreter(new File(arguments[0]))) {
      int bytes = interpreter.getInputTensor(0).numBytes();
      ByteBuffer input = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
      float[][] scores = new float[1][interpreter.getOutputTensor(0).numElements()];
      interpreter.run(input, scores);
      int best = 0;
      for (int i = 0; i < scores[0].length; i++) {
        best = scores[0][i] > scores[0][best] ? i : best;
      }
      System.out.println("class " + best);
    }
  }
}
