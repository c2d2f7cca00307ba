package org.tensorflow.lite.flex;

import org.tensorflow.lite.Delegate;

/** Has the official delegate's name, by which upstream's classes load it. */
public class FlexDelegate implements Delegate {
  public FlexDelegate() {
    System.out.println("The Flex delegate was loaded.");
  }

  @Override
  public long getNativeHandle() {
    return 0;
  }
}
