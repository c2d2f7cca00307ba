// Copies between a tensor and Java's arrays or boxed values. Each throws if they do not fit.
#pragma once

#include "java.h"
#include "tensorflow/lite/c/common.h"

namespace java {

void ReadIntoArray(Env*, const TfLiteTensor&, Object array);
void WriteArray(Env*, TfLiteTensor&, Object array);
void WriteScalar(Env*, TfLiteTensor&, Object value);

}  // namespace java
